"""The words of the CFQ-like generator, with the Freebase properties that CFQ gives them."""

from typing import NamedTuple

PERSON, FILM, COMPANY = KINDS = ("person", "film", "company")


class Relation(NamedTuple):
    """`subject` stands in it to `object`. It is said by a role noun, a verb, or both.

    Attributes:
        verb: The base form, the past tense and the participle.
        inverse: The property of the passive. Without one, the verb is symmetric and has no passive.
        irreflexive: Whether a query says that the two sides differ.
    """

    subject: str
    object: str
    property: str
    role: str = ""
    verb: tuple[str, ...] = ()
    inverse: str = ""
    irreflexive: bool = False


def _regular(verb: str) -> tuple[str, ...]:
    past = verb.removesuffix("e") + "ed"
    return verb, past, past


_SPOUSE = (
    "people.person.spouse_s/ns:people.marriage.spouse|ns:fictional_universe.fictional_character.married_to"
    "/ns:fictional_universe.marriage_of_fictional_characters.spouses"
)
_SIBLING = (
    "people.person.sibling_s/ns:people.sibling_relationship.sibling"
    "|ns:fictional_universe.fictional_character.siblings"
    "/ns:fictional_universe.sibling_relationship_of_fictional_characters.siblings"
)
_EMPLOYS = "business.employer.employees/ns:business.employment_tenure.person"
_EMPLOYED_BY = "people.person.employment_history/ns:business.employment_tenure.company"

RELATIONS = (
    Relation(PERSON, FILM, "film.director.film", "director", _regular("direct"), "film.film.directed_by"),
    Relation(PERSON, FILM, "film.editor.film", "editor", _regular("edit"), "film.film.edited_by"),
    Relation(
        PERSON, FILM, "film.writer.film", "writer", ("write", "wrote", "written"), "film.film.written_by"
    ),
    Relation(
        PERSON,
        FILM,
        "film.producer.film|ns:film.production_company.films",
        "producer",
        _regular("produce"),
        "film.film.produced_by|ns:film.film.production_companies",
    ),
    Relation(
        PERSON,
        FILM,
        "film.producer.films_executive_produced",
        "executive producer",
        _regular("executive produce"),
        "film.film.executive_produced_by",
    ),
    Relation(PERSON, FILM, "film.cinematographer.film", "cinematographer"),
    Relation(PERSON, FILM, "film.film_art_director.films_art_directed", "art director"),
    Relation(PERSON, FILM, "film.actor.film/ns:film.performance.film", "star"),
    Relation(PERSON, PERSON, _SPOUSE, "spouse", ("marry", "married", "married"), irreflexive=True),
    Relation(PERSON, PERSON, _SIBLING, "sibling", irreflexive=True),
    Relation(
        PERSON,
        PERSON,
        "influence.influence_node.influenced",
        verb=_regular("influence"),
        inverse="influence.influence_node.influenced_by",
    ),
    Relation(
        PERSON,
        COMPANY,
        "organization.organization_founder.organizations_founded",
        "founder",
        _regular("found"),
        "organization.organization.founders",
    ),
    Relation(PERSON, COMPANY, _EMPLOYED_BY, "employee"),
    Relation(COMPANY, PERSON, _EMPLOYS, "employer", _regular("employ"), _EMPLOYED_BY),
    Relation(
        COMPANY,
        FILM,
        "film.film_distributor.films_distributed/ns:film.film_film_distributor_relationship.film",
        "distributor",
        _regular("distribute"),
        "film.film.distributors/ns:film.film_film_distributor_relationship.distributor",
    ),
    Relation(
        COMPANY,
        COMPANY,
        "organization.organization.companies_acquired/ns:business.acquisition.company_acquired",
        verb=_regular("acquire"),
        inverse="organization.organization.acquired_by/ns:business.acquisition.acquiring_company",
    ),
    # A film that is the prequel of another has that one as its sequel.
    Relation(FILM, FILM, "film.film.sequel", "prequel"),
    Relation(FILM, FILM, "film.film.prequel", "sequel"),
)

TYPES = {
    PERSON: (
        ("person", "people.person"),
        ("actor", "film.actor"),
        ("film director", "film.director"),
        ("film editor", "film.editor"),
        ("film producer", "film.producer"),
        ("screenwriter", "film.writer"),
    ),
    FILM: (("film", "film.film"),),
    COMPANY: (
        ("company", "business.employer"),
        ("production company", "film.production_company"),
        ("film distributor", "film.film_distributor"),
    ),
}
ADJECTIVES = (
    ("female", "people.person.gender m_02zsn"),
    ("male", "people.person.gender m_05zppz"),
    ("American", "people.person.nationality m_09c7w0"),
    ("French", "people.person.nationality m_0f8l9c"),
    ("German", "people.person.nationality m_0345h"),
    ("Italian", "people.person.nationality m_03rjj"),
    ("Spanish", "people.person.nationality m_06mkj"),
)
