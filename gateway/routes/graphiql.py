"""GraphiQL, for a browser. The page holds no data, and sends the token from its address."""

import json
import re
from pathlib import Path

from starlette.responses import HTMLResponse

FOLDER = Path(__file__).parent
STARTER_EXAMPLES = FOLDER / "examples.graphql"


def read_examples(file: Path) -> list[str]:
    """Each example starts at a comment that follows an empty line."""
    return re.split(r"\n\n(?=#)", file.read_text(encoding="utf-8").strip())


def graphiql_page(examples: Path) -> HTMLResponse:
    as_script_data = json.dumps(read_examples(examples)).replace("<", "\\u003c")
    page = (
        (FOLDER / "graphiql.html")
        .read_text(encoding="utf-8")
        .replace("{{examples}}", as_script_data)
    )
    return HTMLResponse(page, headers={"X-Frame-Options": "DENY", "Vary": "Accept"})
