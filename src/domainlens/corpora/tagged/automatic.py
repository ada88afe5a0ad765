"""Part-of-speech tags from a tagger: TextBlob's bundled one, or spaCy as in the paper."""

from tqdm import tqdm

from domainlens.errors import InputError

SPACY_MODEL = "en_core_web_sm"
_UNIVERSAL = {
    "ADJ": "JJ JJR JJS",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "CC",
    "DET": "DT PDT WDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "POS TO",
    "PRON": "EX PRP PRP$ WP WP$",
    "PROPN": "NNP NNPS",
    "SYM": "SYM $ #",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "FW LS",
}
UNIVERSAL = {penn: tag for tag, members in _UNIVERSAL.items() for penn in members.split()}
AUXILIARIES = {"be", "am", "is", "are", "was", "were", "been", "being"}
SUBORDINATORS = {"that", "because", "although", "though", "if", "whether", "while", "unless"}

Tagged = dict[str, list[list[str]]]  # `penn` and `upos`, for each sentence


def tag_sentences(sentences: list[list[str]], tagger: str) -> Tagged:
    return _spacy(sentences) if tagger == "spacy" else _textblob(sentences)


def _universal(word: str, penn: str) -> str:
    tag = UNIVERSAL.get(penn, "PUNCT")
    if tag == "VERB" and word in AUXILIARIES:
        return "AUX"
    if tag == "ADP" and word in SUBORDINATORS:
        return "SCONJ"
    return "PART" if word in ("not", "n't") else tag


def _textblob(sentences: list[list[str]]) -> Tagged:
    from textblob.en import parser

    tagged: Tagged = {"penn": [], "upos": []}
    for words in tqdm(sentences, desc="Tagging", mininterval=1):
        # The lexicon marks some entries as `NN|JJ` or `NNP-LOC`.
        penn = [tag.split("|")[0].split("-")[0] or ":" for _, tag in parser.find_tags(words)]
        tagged["penn"].append(penn)
        tagged["upos"].append(list(map(_universal, map(str.lower, words), penn)))
    return tagged


def _spacy(sentences: list[list[str]]) -> Tagged:
    try:
        import spacy

        pipeline = spacy.load(SPACY_MODEL, exclude=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError):
        raise InputError(
            f"structure.tagger is spacy: run `pip install spacy` and `spacy download {SPACY_MODEL}`"
        ) from None
    tagged: Tagged = {"penn": [], "upos": []}
    documents = pipeline.pipe(spacy.tokens.Doc(pipeline.vocab, words) for words in sentences)
    for document in tqdm(documents, total=len(sentences), desc="Tagging", mininterval=1):
        tagged["penn"].append([token.tag_ for token in document])
        tagged["upos"].append([token.pos_ for token in document])
    return tagged
