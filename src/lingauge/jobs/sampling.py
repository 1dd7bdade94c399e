"""The seeded sample of segments or questions that a `limit` selects."""

import hashlib
from collections.abc import Sequence

from lingauge.metrics.documents import number_documents


def sample_indices(
    ids: Sequence[str], document_ids: Sequence[str], limit: int | None, seed: int
) -> list[int]:
    """Return the sorted indices of `limit` rows, each of which has the same inclusion probability.

    With several documents the sample is systematic, so it covers documents and domains in proportion to their
    size. Otherwise it is a simple random sample. Stored keys depend on both, so neither may change.
    """
    count = len(ids)
    if limit is None or limit >= count:
        return list(range(count))

    def hash_with_seed(name: str) -> bytes:
        return hashlib.sha256(f"{seed}:{name}".encode()).digest()

    documents = number_documents(document_ids)
    if len(set(document_ids)) == count:
        ranks = [hash_with_seed(f"document {document_id}") for document_id in document_ids]
    else:
        ranks = list(map(hash_with_seed, ids))
    if documents is None or not any(documents):
        return sorted(sorted(range(count), key=ranks.__getitem__)[:limit])
    # Shuffled within each document, so that the step cannot fall on the same line of each, such as its title.
    order = sorted(range(count), key=lambda index: (documents[index], ranks[index]))
    offset = int.from_bytes(hash_with_seed("offset")) % count
    return sorted(order[(offset + step * count) // limit] for step in range(limit))
