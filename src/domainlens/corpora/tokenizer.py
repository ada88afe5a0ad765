"""The study's tokenizer: a named Hugging Face one, or WordPiece trained on training text."""

from pathlib import Path
from typing import Any

import regex
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers.trainers import WordPieceTrainer

from domainlens.corpora.words import KANA, UNSPACED_LETTER
from domainlens.errors import InputError
from domainlens.files import read_json, write_json

SPECIAL = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
# WordPiece reads a longer run of letters as one unknown token.
LONGEST_WORD = 100


def _wordpiece(pieces: list[str], unspaced: bool = False) -> Tokenizer:
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token=SPECIAL["unk_token"]))
    tokenizer.normalizer = normalizers.BertNormalizer(strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if unspaced:
        shorter = pre_tokenizers.Split(Regex(f".{{1,{LONGEST_WORD}}}"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([tokenizer.pre_tokenizer, shorter])
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _letters(texts: list[str]) -> list[str]:
    normalized = _wordpiece([]).normalizer.normalize_str("".join(set().union(*texts)))
    return sorted(set(normalized) - {" "})


def _never_continuing(letters: list[str]) -> set[str]:
    """The needless `##` forms of punctuation and ideographs."""
    tokenizer = _wordpiece([])
    spaced = {letter: tokenizer.normalizer.normalize_str(f"a{letter}") for letter in letters}
    words = tokenizer.pre_tokenizer.pre_tokenize_str
    return {f"##{letter}" for letter in letters if len(words(spaced[letter])) > 1}


def alphabet_size(texts: list[str]) -> int:
    """The pieces that special tokens and single letters take in a trained tokenizer."""
    letters = _letters(texts)
    return len(SPECIAL) + 2 * len(letters) - len(_never_continuing(letters))


def train_tokenizer(
    texts: list[str], size: int, whole_words: list[str], special_tokens: bool, folder: Path
) -> None:
    """Train about `size` pieces, `whole_words` among them."""
    letters = _letters(texts)
    unspaced = bool(regex.search(f"(?V1)[{UNSPACED_LETTER}{KANA}]", "".join(letters)))
    learner = _wordpiece([], unspaced)
    # The trainer numbers continuation letters in hash order and breaks ties by number. Listing
    # them first makes it repeatable.
    first = [*SPECIAL.values(), *letters, *(f"##{letter}" for letter in letters)]
    trainer = WordPieceTrainer(
        vocab_size=size + len(letters), special_tokens=first, show_progress=False
    )
    learner.train_from_iterator(texts, trainer)
    numbers = learner.get_vocab()
    learned = sorted(numbers, key=numbers.__getitem__)
    unused = _never_continuing(letters)
    needed = [piece for piece in dict.fromkeys([*first, *whole_words]) if piece not in unused]
    if len(needed) > size:
        raise InputError(
            f"letters and whole words alone take {len(needed)} pieces; "
            f"raise tokenizer.vocabulary above that or lower tokenizer.whole_words"
        )
    pieces = [piece for piece in dict.fromkeys([*needed, *learned]) if piece not in unused][:size]
    tokenizer = _wordpiece(pieces, unspaced)
    tokenizer.add_special_tokens(list(SPECIAL.values()))
    if special_tokens:
        ends = [(name, pieces.index(name)) for name in ("[SEP]", "[CLS]")]
        tokenizer.post_processor = processors.BertProcessing(*ends)
    _save(tokenizer, SPECIAL, folder)


def adopt_tokenizer(
    named: Any, special_tokens: bool, folder: Path, needs_mask: bool = True
) -> None:
    """`named` is a fast transformers tokenizer."""
    if needs_mask and not named.mask_token:
        named.add_special_tokens({"mask_token": SPECIAL["mask_token"]})
    tokenizer = named.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if not special_tokens:
        tokenizer.post_processor = processors.Sequence([])
    roles = [*SPECIAL, "bos_token", "eos_token"]
    _save(tokenizer, {role: token for role in roles if (token := getattr(named, role))}, folder)


def _save(tokenizer: Tokenizer, special: dict[str, str], folder: Path) -> None:
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", **special}
    write_json(folder / "tokenizer_config.json", settings)
    tokenizer.save(str(folder / "tokenizer.json"))


def load_tokenizer(folder: Path) -> tuple[Tokenizer, dict[str, int]]:
    """The tokenizer, and the ids of its special tokens by their role, such as `mask`."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # A "[MASK]" in a user's text is text.
    tokenizer.encode_special_tokens = True
    numbers = tokenizer.get_vocab()
    settings = read_json(folder / "tokenizer_config.json")
    return tokenizer, {
        role.removesuffix("_token"): numbers[token]
        for role, token in settings.items()
        if role.endswith("_token") and token
    }
