"""The manual's page on `best`. Its tables come from the registry and the functions' docstrings."""

import inspect
import re

from modelling.linkers.best.batch import ADJACENT_MENTIONS, MAX_BLOCK_MENTIONS
from modelling.linkers.best.batch.terms import DESCRIPTION_LENGTH, NEAR_TOKENS, TEXT_MARGIN
from modelling.linkers.best.inference import function_of, takes_posterior
from modelling.linkers.best.registry import FEATURES, GATE_INPUTS, NIL_INPUTS
from modelling.linkers.best.training.augmentation import AUGMENTATIONS
from modelling.linkers.best.training.folds import FOLDS
from modelling.linkers.best.training.losses import HARD_NEGATIVES, HIDDEN_UNITS, JUDGE_UNITS
from modelling.linkers.best.training.procedure import MOST_AUGMENTED_MENTIONS
from modelling.linkers.best.training.short_texts import SHORT_COPIES
from modelling.text.normaliser import STEM_LENGTH

EXAMPLE_FILE = "popularity.py"
EXAMPLE_FUNCTION = '''\
import numpy as np

from modelling.linkers.best.batch import Batch

DEGREE_SCALE = 4
"""The log of an entity's degree is seldom above 8."""


def edges(batch: Batch) -> np.ndarray:
    """Return the log of the number of the candidate's edges in the whole graph."""
    degree = batch.knowledge.degrees(batch.entities.rows)
    return np.log1p(degree)[batch.candidate_entity] / DEGREE_SCALE
'''
EXAMPLE_LINE = '"popularity.edges": "modelling.linkers.best.features.popularity:edges",'


def best_page():
    """Return the text of best.md."""
    return f"""# The `best` linker

<!-- Written by `python -m docs.generate`. -->

`best` is the default linker for documents. It scores each candidate by a weighted sum of
[features](#features), such as its prior, how well its title fits the text, and its edges to the
document's other entities. A small gating network sets the weights for each mention, so that the
model relies on the graph, for example, only where the graph knows the subject. Another network
then judges whether any candidate is right. Linking runs on the CPU and needs no torch.
[Results](results.md) has its scores, and [Settings](settings.md) its settings.

## The formula

For mention m, candidate c, feature f and round r:

```text
p_0(c)       = the prior of c
weight_r(m)  = squareplus(gate_r(gate inputs of m, given p_(r-1)))
score_r(c)   = sum over f of weight_r(m)[f] * f(c, given p_(r-1))
p_r(c)       = softmax of score_r over the candidates of m

P(NIL | m)   = sigmoid(nil(inputs of m) + log(nil_share / (1 - nil_share)))
P(c | m)     = (1 - P(NIL | m)) * p_last(c)
confidence   = sigmoid(logit(P(link | m)) + calibration(inputs of m))
```

- **Rounds.** The mentions are decided `rounds` + 1 times, which is three by default. Each round
  uses the posterior `p` that the last one gave the other mentions, and has its own gating network.
- **The gating network** has one hidden layer of {HIDDEN_UNITS} units. Squareplus is
  (x + sqrt(x² + 1)) / 2, so no weight is negative, and a candidate never gains by looking unlike
  its mention. A missing description, vector or graph node counts as average.
- **The NIL classifier** has {JUDGE_UNITS} hidden units. It reads the gate inputs, each feature's
  mean under the last posterior and its highest value in the list, and
  [a few inputs of its own](#nil-inputs). A mention is NIL if that is likelier than its top
  candidate. `nil_share` is the share of mentions that you expect to be NIL. Raise it
  to catch more of them, at a cost in links. A list that was found only by likeness is not put to
  it, and is [doubted by its likeness](candidates.md#likeness) instead.
- **The calibration network** has that shape and those inputs too. It corrects a link's confidence,
  and changes no link. A wiki's training pages show it how often the right entity is in no list, so
  a name with only far-fetched candidates gets a link of low confidence.
- **Explanations.** The `lead` of a link is, for each feature group, its part of the top candidate's
  score less its part of the second's.

## Training

1. The inverse document frequency (IDF) of each term is counted over the training texts and the
   candidates' descriptions.
2. The entity type network of `kind.fit` learns which words a title has, and which listed
   types, given the context. The texts are also clustered by topic into {FOLDS} folds, and one more
   such network is trained without each fold. The later steps see each mention through the network
   that was not trained on its fold (out-of-fold stacking). So the gate learns how reliable
   `kind.fit` is on new topics.
3. Augmentation makes {len(AUGMENTATIONS)} copies of the corpus, of which one is unchanged.
   The others have one or more of these: few of the graph's edges or none; priors that give only an
   order, with a distractor in each list; lists that lack the right entity or belong to another
   mention; and each mention alone in a short text. A distractor is the right entity of another
   mention of the document. A corpus that lists its own candidates has two more copies with the
   generator's, as plain text will.
   A changed copy has a sample of at most {MOST_AUGMENTED_MENTIONS:,} mentions.
   If the entities have a popularity and are no wiki's, {SHORT_COPIES} more copies are short
   texts of names dealt at random, whose labels are drawn by the knowledge base's own priors. So in
   a message with no cue, Paris is the capital, though the corpus may be news from Texas.
4. Each round's gating network is trained on all the copies, with the posteriors of the round
   before. The loss is the negative log likelihood of the right candidate against its
   {HARD_NEGATIVES} likeliest wrong ones (hard negatives).
5. The NIL classifier is trained on the copies in which some lists lack the right entity, and the
   calibration network on the others.

## Features

| Word | Meaning |
| --- | --- |
| Block | Mentions that are decided together: a document's, up to {MAX_BLOCK_MENTIONS} at a time |
| Text | A block's tokens, and {TEXT_MARGIN} more on each side |
| Name | The mentions of a block that are spelt alike. However many, they have one vote. |
| Sense | One candidate entity of one name |
| Term | The first {STEM_LENGTH} letters of a normalised word that is not a stop word |
| Extra terms | The terms of a candidate's title that its mention lacks, such as "team" |
| Description | Its first {DESCRIPTION_LENGTH} characters |
| Near | Within {NEAR_TOKENS} tokens of the mention |
| Adjacent | Within {ADJACENT_MENTIONS} mentions of it |
| Hub | A neighbour in the graph that has more edges than the entity, such as its state |
| Support | The total posterior of other names' senses that share an edge with the candidate |

A feature's group is the part of its name before the full stop, and `without` leaves groups out.
Without `graph`, the `transe` features are 0 too, and without `description`, `coherence.description`
is. TransE is slow and adds little, so `best` has it only if `[transe]` changes a setting.
Only [a wiki](dumps.md#what-the-links-teach) has `links` and `encoder`.
The `description` features and the cosines are measured against their mean in the block.

{table("Feature", FEATURES)}
## Gate inputs

{table("Gate input", GATE_INPUTS)}
## NIL inputs

{table("NIL input", NIL_INPUTS)}
## Adding a feature

Write a function that returns a number for each candidate, where more is better. It may be in a new
file, such as `modelling/linkers/best/features/{EXAMPLE_FILE}`:

```python
{EXAMPLE_FUNCTION}```

Then add one line to `FEATURES` in `modelling/linkers/best/registry.py`:

```text
{EXAMPLE_LINE}
```

The next `kgel build` trains `best` with it, and its group, here `popularity`, shows in `lead`. To
see what it adds, compare with `kgel build best --set 'models.best.without=["popularity"]'`.
`python -m docs.generate` puts its docstring's first sentence into the table, and
`./run test tests/modelling -k "best or features"` checks it with the others.

- Its docstring begins with "Return". Its values should have a spread of about 1, with 0 for no
  evidence.
- `Batch`, in `modelling/linkers/best/batch/__init__.py`, has what features work from: the mentions,
  the candidates, their terms, and the knowledge store.
- A function that takes `(batch, posterior)` is computed again in each round. One that takes only
  `(batch)` is computed once. Put `@once_per_batch` on a step that several features or rounds share.
- A gate input or a NIL input is added in the same way, to `GATE_INPUTS` or `NIL_INPUTS`. It returns
  a number for each mention.
- Weights are saved by name. A model from before a feature was added loads and predicts as it did,
  and a model with a feature that the code lacks is refused. So give a feature a new name when you
  change what it measures.
"""


def table(title, registry):
    """Return a table that has a row for each of a registry's functions."""
    rows = [f"| {title} | What it measures | Computed |", "| --- | --- | --- |"]
    for name, entry in registry.items():
        function = function_of(entry)
        when = "each round" if takes_posterior(function) else "once"
        rows.append(f"| `{name}` | {summary(function)} | {when} |")
    return "".join(f"{row}\n" for row in rows)


def summary(function):
    """Return the first paragraph of a function's docstring, without its opening "Return"."""
    paragraph = inspect.getdoc(function).split("\n\n")[0].replace("\n", " ")
    text = re.sub(r"^Return,? ", "", paragraph)
    return text[0].upper() + text[1:]
