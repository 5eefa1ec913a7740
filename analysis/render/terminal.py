"""Text for a terminal. Plots are left out."""

from collections.abc import Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from leakbench.analysis.document import Banner, Block, Caution, Facts, Heading, Listing, Paragraph, Table

_VERDICT_STYLES = {
    "leak": "bold red",
    "failed": "bold red",
    "no-leak-detected": "bold green",
    "passed": "bold green",
    "inconclusive": "bold yellow",
    "invalid": "bold magenta",
}
_PIPE_WIDTH = 200


def print_blocks(blocks: Sequence[Block]) -> None:
    """Print a document on standard output."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    for block in blocks:
        if (rendered := _render(block)) is not None:
            console.print(rendered, soft_wrap=isinstance(rendered, Text))


def _render(block: Block) -> RenderableType | None:
    match block:
        case Heading():
            return Text(f"\n{block.text}", style="bold underline" if block.level < 3 else "bold")
        case Paragraph():
            return Text(block.text)
        case Banner():
            return Text.assemble(
                (block.verdict, _VERDICT_STYLES.get(block.verdict, "bold")), ": ", block.text
            )
        case Caution():
            return Text.assemble(("warning: ", "yellow"), block.text)
        case Facts():
            return _grid(("", ""), block.rows, box=None, show_header=False)
        case Table():
            caption = Text(block.caption) if block.caption else None
            return _grid(
                block.columns, block.rows, box=box.SIMPLE_HEAD, caption=caption, caption_justify="left"
            )
        case Listing():
            return _grid(("", "", ""), block.lines, box=None, show_header=False, title=Text(block.title))
    return None


def _grid(columns: Sequence[str], rows: Sequence[Sequence[str]], **style: object) -> Grid:
    grid = Grid(pad_edge=False, collapse_padding=True, **style)  # type: ignore[arg-type]
    for column in columns:
        grid.add_column(Text(column), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(cell, style=_VERDICT_STYLES.get(cell, "")) for cell in row))
    return grid
