"""The checklist's data: what it plants, the patterns that it looks for, and what it says."""

from functools import partial

from workbench.markup import say
from workbench.rules.vocabulary import read_patterns, read_vocabulary

RECIPES = read_vocabulary("../checklist/checks")
OUTPUTS = read_vocabulary("../checklist/outputs")
MISTAKES = read_vocabulary("../checklist/mistakes")
FIELDS = read_patterns(OUTPUTS, "fields")
ADDED = read_patterns(MISTAKES, "added")


words = partial(say, template="checklist/words.txt")
