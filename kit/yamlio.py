"""The one YAML reader. It builds plain data only."""

import re
from typing import Any

import yaml

from kit.errors import syntax_error


class _Loader(yaml.SafeLoader):
    """Leaves versions such as 1.10 and dates as text, and refuses a repeated key."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, form) for tag, form in resolvers if not re.search(":(float|timestamp)$", tag)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise syntax_error("YAML", "A key occurs twice.", key.start_mark.line + 1, key.start_mark.column + 1)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load(data: bytes) -> Any:
    try:
        return yaml.load(data, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        raise syntax_error("YAML", "The text is not valid here.", line, column) from error
