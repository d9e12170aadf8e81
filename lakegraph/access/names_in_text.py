"""Finds the names that a free text contains, such as the name of a file or of a check."""

from collections.abc import Collection, Iterator
from itertools import combinations

# No engine allows a longer name.
LONGEST_NAME = 255


def spells_out(text: str, names: Collection[str]) -> bool:
    """Tell whether a text has one of the names as whole words: `taxIdIsValid` has `tax_id`."""
    runs = word_runs(text) if names else set()
    return any(letters in runs if (letters := letters_of(name)) else name in text for name in names)


def word_runs(text: str) -> set[str]:
    """Return the `letters_of` each run of words in the text."""
    letters, word_starts = "", []
    for starts_word, letter in _letters(text):
        if starts_word:
            word_starts.append(len(letters))
        letters += letter.lower()
    ends = combinations([*word_starts, len(letters)], 2)
    return {letters[start:end] for start, end in ends if end - start <= LONGEST_NAME}


def letters_of(name: str) -> str:
    return "".join(letter.lower() for letter in name if letter.isalnum())


def _letters(text: str) -> Iterator[tuple[bool, str]]:
    """Yield each letter or digit, with whether a word may start there."""
    windows = zip(f"  {text}", f" {text}", text, f"{text[1:]} ", strict=False)
    for earlier, before, letter, after in windows:
        if not before.isalnum() or before.isdigit() != letter.isdigit():
            starts_word = True
        elif letter.isupper():
            starts_word = not before.isupper() or after.islower()
        else:
            starts_word = earlier.isupper() and before.isupper()
        if letter.isalnum():
            yield starts_word, letter
