"""Why a folder was chosen, in plain words."""

import numpy as np

from mailsorter.learning.evidence import KINDS, NAMES, Look
from mailsorter.learning.habits import sharing
from mailsorter.learning.memory import Memory
from mailsorter.learning.network import Network
from mailsorter.learning.vectors import BODY, SUBJECT, Array, term_ids
from mailsorter.mail.features import Features

MAX_REASONS = 4
_SHARED = {
    "source": "from this list",
    "sender": "from this sender",
    "domain": "from this domain",
    "thread": "in this thread",
    "subject": "with such a subject",
    "people": "among these people",
}


_KINDS = np.array(
    [name.rpartition(" ")[2] if kind == "keys" else kind for kind in KINDS for name in KINDS[kind]]
)
_TOLD = (*_SHARED, "words", "likeness", "name", "use")
_LESS_IS_MORE = np.array(["idle" in name for name in NAMES])


def support(network: Network, evidence: Array, columns: list[int], column: int) -> dict[str, float]:
    """How far the folder's score falls when each kind of its evidence is as poor as any folder's."""
    if column not in columns:
        return {}
    place = columns.index(column)
    poorest = np.where(_LESS_IS_MORE, evidence.max(0), np.minimum(evidence.min(0), 0))
    trials = np.repeat(evidence[None], len(_TOLD) + 1, axis=0)
    for trial, kind in zip(trials, _TOLD, strict=False):
        trial[place, kind == _KINDS] = poorest[kind == _KINDS]
    scores = network.scores(trials)[:, place]
    return dict(zip(_TOLD, (scores[-1] - scores[:-1]).tolist(), strict=True))


def sentences(
    falls: dict[str, float],
    features: Features,
    look: Look,
    memory: Memory,
    column: int,
) -> list[str]:
    """One sentence for each kind of evidence that counted, the weightiest first."""
    reasons: list[str] = []
    told: list[set[int]] = []
    for kind in sorted(falls, key=falls.__getitem__, reverse=True):
        if falls[kind] < 0.02 or len(reasons) == MAX_REASONS:
            break
        if kind in _SHARED:
            same = sharing(kind, look, memory)
            # Several keys often pick out the very same mails.
            if (mails := set(same.tolist())) not in told:
                told.append(mails)
                is_sender = kind == "source" and features.keys.source == features.keys.sender
                reasons += _history(
                    memory["vote"][same], memory["label"][same], column, "sender" if is_sender else kind
                )
        elif kind == "words":
            words = word_weights(features, look, memory, column)
            best = sorted((word for word in words if words[word] > 0), key=words.__getitem__, reverse=True)
            reasons += [f"the words that weighed most: {', '.join(best[:5])}"] if best else []
        elif kind == "likeness":
            reasons += _likeness(look, memory, column)
        elif kind == "name":
            reasons.append("the mail mentions the folder's name")
        elif count := int((memory["label"][-20:] == column).sum()):
            reasons.append(f"{count} of your last {min(memory.count, 20)} sorted mails went here")
    return reasons


def _history(votes: Array, labels: Array, column: int, key: str) -> list[str]:
    here = labels == column
    run = len(here) if here.all() else int(here[::-1].argmin())
    if run > 1:
        return [f"the last {run} mails {_SHARED[key]} went here"]
    if run:
        return [f"the last mail {_SHARED[key]} went here"]
    if count := int(here[-20:].sum()):
        return [f"{count} of the last {len(here[-20:])} mails {_SHARED[key]} went here"]
    if (votes[~here] == column).any():
        return [f"earlier mail {_SHARED[key]} went to a folder whose mail now goes here"]
    return []


def _likeness(look: Look, memory: Memory, column: int) -> list[str]:
    nearest = np.argsort(-look.similarity, kind="stable")[:10]
    nearest = nearest[look.similarity[nearest] > look.similarity.max() / 2]
    if count := int((memory["label"][nearest] == column).sum()):
        if len(nearest) == 1:
            return ["the mail most like it is here"]
        return [f"{count} of the {len(nearest)} mails most like it {'is' if count == 1 else 'are'} here"]
    if (memory["vote"][nearest] == column).any():
        return ["it is like the mail of a folder whose mail now goes here"]
    return []


def word_weights(features: Features, look: Look, memory: Memory, column: int) -> dict[str, float]:
    """Each word's part in the linear model's lead of this folder over the best other one."""
    ids = look.vector.ids
    if not len(ids):
        return {}
    weights, rival = memory.margins.weights(look.places, len(look.sizes)), look.rival_of([column])
    parts = look.vector.weights * (weights[:, column] - (weights[:, rival] if rival else 0))
    totals: dict[str, float] = {}
    for name, field in (("subject", SUBJECT), ("body", BODY)):
        words = list(dict.fromkeys(features.terms.get(name, ())))
        wanted = term_ids(words, field)
        places = np.minimum(ids.searchsorted(wanted), len(ids) - 1)
        for word, part in zip(words, (parts[places] * (ids[places] == wanted)).tolist(), strict=True):
            if part:
                totals[word] = totals.get(word, 0.0) + part
    return totals
