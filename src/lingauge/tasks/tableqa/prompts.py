"""The prompt templates for table questions, one per task. Their text is hashed into cache keys."""

from collections.abc import Sequence
from string import ascii_uppercase

_INSTRUCTIONS = {
    "numerical": (
        "Work out the number or numbers that the question asks for. Write them with the digits 0 to 9, "
        "a point for decimals, and no units or thousands separators; a percentage keeps its % sign. End your "
        "reply with the list of them in this form: <answer>[first number, second number]</answer>"
    ),
    "cell": (
        "Find the cell or cells that answer the question. Give each one's content, and its place as a column "
        "letter and a row number. Where one cell spans several places, give the top left one. End your reply "
        'with the list of them in this form: <answer>[{"value": "content", "locate": "place"}]</answer>'
    ),
    "verification": (
        "Decide from the table whether the statement holds, or whether the answer to the question is yes. "
        "End your reply with the one letter T if so, or F if not, in this form: <answer>letter</answer>"
    ),
    "open": (
        "Answer the question briefly from the table, in the language of the question. "
        "End your reply in this form: <answer>your answer</answer>"
    ),
}


def format_column_letters(column: int) -> str:
    """Return the spreadsheet letters of the zero-based `column`: A to Z, then AA."""
    quotient, remainder = divmod(column, len(ascii_uppercase))
    return (format_column_letters(quotient - 1) if quotient else "") + ascii_uppercase[remainder]


def render_table(table: Sequence[Sequence[str]]) -> str:
    """Render `table` as Markdown with column letters and row numbers, so that each cell has an address."""
    width = max(map(len, table))
    lines = [["", *map(format_column_letters, range(width))], ["---"] * (width + 1)]
    for number, row in enumerate(table, 1):
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row]
        lines.append([str(number), *cells, *[""] * (width - len(row))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def render_prompt(task: str, table: Sequence[Sequence[str]], question: str, context: str = "") -> str:
    parts = [
        f"Table:\n{render_table(table)}",
        *([f"Text that goes with the table:\n{context}"] if context else []),
        f"Question: {question}",
        _INSTRUCTIONS[task],
    ]
    return "\n\n".join(parts)
