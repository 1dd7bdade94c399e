"""Document ids, which decide what the bootstrap resamples. Planning imports this, so it avoids numpy."""

from collections.abc import Sequence


def number_documents(document_ids: Sequence[str]) -> list[int] | None:
    """Number each segment's document from 0 by first appearance. A blank id is a separate document.

    Return None if no two segments share a document.
    """
    numbers: dict[str | int, int] = {}
    documents = [
        numbers.setdefault(document_id.strip() or index, len(numbers))
        for index, document_id in enumerate(document_ids)
    ]
    return documents if len(numbers) < len(documents) else None
