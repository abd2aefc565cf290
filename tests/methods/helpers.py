from compozoo.config.resolve import validate
from compozoo.data_pipelines.examples import Example
from compozoo.models.featurizer import TrainingData
from compozoo.models.registry import model_type
from compozoo.models.weights import Blueprint


def rows(text):
    """Examples from lines of `source = target`."""
    return [Example(*map(str.strip, line.split("="))) for line in text.strip().splitlines()]


def fit(examples, resources=None, /, **model):
    """The blueprint of a model section, fitted on `examples`."""
    config = validate({"model": model}).model
    kind, data = model_type(config.name), TrainingData(examples, (), resources or {})
    return Blueprint.of(kind, config, kind.featurizer_type.fit(config, data))


def fresh(blueprint, seed=0):
    return blueprint.build(blueprint.initial_weights(seed))
