"""The words of the COGS-like generator, and invented ones to put in their place."""

from collections.abc import Iterable

from compozoo.data_pipelines.generators.sampling import Chooser

_WORDS = {
    "name": """
        Ada Amir Anya Bruno Carla Chen Dara Diego Edith Emil Farah Felix Greta Hana Hugo Ida Imran Ines Ivan
        Jonas Kai Kira Lars Leila Luca Mara Mateo Mina Nadia Nils Noor Omar Oscar Petra Priya Rafael Rosa
        Sana Simon Tariq Tess Theo Uma Vera Viktor Wanda Yara Yusuf Zara Zeno
    """,
    # No noun starts with a vowel, because the indefinite article is always "a".
    "animate": """
        badger baker banker beaver boy camel captain cat chef child clerk clown cousin cow crow dancer
        dentist doctor dog donkey driver duck farmer ferret fox frog girl goat guard guest hen horse judge
        king lamb lawyer lion miner monk moose mouse neighbor nurse painter panda parrot pig pilot poet
        puppy queen rabbit robin sailor scholar sheep singer soldier student swan tailor teacher tiger
        turtle waiter wolf
    """,
    "thing": """
        bagel ball banana bell biscuit blanket book boot bottle brick broom button cake candle carrot coat
        coin comb cookie crayon cup doll drum flag flower flute fork glove grape hammer hat jacket kettle
        key kite ladder lamp lemon letter magnet map marble melon mirror muffin nail pancake peach pear
        pebble pencil pillow plum potato ribbon ring rope sandal scarf shovel sock spoon ticket tomato towel
        vase wheel
    """,
    "place": """
        barn barrel basket bed bench boat box bucket cabin cart cave chair chest closet couch crate desk
        drawer fence garden house hut jar ledge mat pond rock rug sack shed shelf sink stage stool table
        tent tower tray tree truck wagon wall
    """,
    "unergative": """
        blink cough cry dance frown giggle jog laugh run shout sing sleep smile sneeze snore swim yawn
    """,
    "unaccusative": """
        bend break burn change crack dry float freeze grow melt move roll shrink slide spin tilt
    """,
    "omissible": "clean cook draw dust eat hunt knit pack paint read sew sketch study wash watch",
    "transitive": "admire carry catch chase find grab hold hug kick lift notice poke push see throw touch",
    "dative": "award bring give grant hand lend mail offer pass sell send serve show slip toss",
    "that": "agree believe claim confess declare doubt dream hear know realize report say suspect think",
    "infinitive": "aim attempt decide expect fail hope intend learn manage need plan prefer refuse try want",
}
WORDS = {kind: tuple(words.split()) for kind, words in _WORDS.items()}
PREPOSITIONS = ("in", "on", "beside")

# The lemma, its past tense and, if it differs, its participle.
_IRREGULAR = """
    bend/bent break/broke/broken bring/brought catch/caught draw/drew/drawn eat/ate/eaten find/found
    freeze/froze/frozen give/gave/given grab/grabbed grow/grew/grown hear/heard hold/held hug/hugged
    jog/jogged knit/knitted know/knew lend/lent plan/planned prefer/preferred read/read run/ran say/said
    see/saw/seen sell/sold send/sent sew/sewed/sewn ship/shipped show/showed/shown shrink/shrank/shrunk
    sing/sang sleep/slept slide/slid slip/slipped spin/spun swim/swam think/thought throw/threw/thrown
    carry/carried cry/cried dry/dried study/studied try/tried
"""
_FORMS = {lemma: forms for lemma, *forms in (entry.split("/") for entry in _IRREGULAR.split())}


def inflect(lemma: str, passive: bool) -> str:
    """The past tense or, in a passive, the participle."""
    return _FORMS[lemma][-1 if passive else 0] if lemma in _FORMS else lemma.removesuffix("e") + "ed"


def invent(words: Iterable[str], seed: int) -> dict[str, str]:
    """A different made-up word of seven letters for each. Names keep their capital."""
    chooser = Chooser(f"words {seed}")
    taken = {word.lower() for kind in WORDS.values() for word in kind}
    invented = {}
    for word in words:
        new = word.lower()
        while new in taken or new == word.lower():
            new = "".join(chooser.one("aiou" if position % 2 else "bdfgklmnprstvz") for position in range(7))
        taken.add(new)
        invented[word] = new.capitalize() if word[0].isupper() else new
    return invented
