"""The GraphQL documents that the client sends."""

_ENTITY = """
fragment E on Entity {
  urn kind name qualifiedName platform description
  tags { name } glossaryTerms { name } domain { name }
  owners { kind name } effectiveOwners { owner { kind name } }
  properties { definition { name } values }
  certification { actor at note needsReview }
  deprecation { actor at note removalAt replacement { qualifiedName } }
  ... on Table { relationType tableFormat }
  ... on Column { path dataType isNullable dataset { urn } }
}"""
_NODE = f"fragment N on LineageNode {{ key kind hops entity {{ ...E }} }} {_ENTITY}"
_GRAPH = f"""
fragment G on LineageGraph {{
  truncated warnings {{ source message }}
  nodes {{ ...N hasMoreUpstream hasMoreDownstream }}
  edges {{
    fromKey toKey kind sources confidence viaJobs {{ key kind hops entity {{ ...E }} }}
    columnsComplete columns {{ fromKey fromColumn toColumn indirect expression }}
  }}
}} {_NODE}"""
_PAGING = "$first: Int!, $after: String, $counted: Boolean!"
_PAGE = "totalCount @include(if: $counted) pageInfo { hasNextPage endCursor }"
_PATH = "path { kind entity { qualifiedName } }"

ENTITY = f"query Entity($ref: Ref!) {{ entity(ref: $ref) {{ ...E }} }} {_ENTITY}"

SEARCH = f"""
query Search($text: String!, $filter: SearchFilter, {_PAGING}) {{
  search(text: $text, filter: $filter, first: $first, after: $after) {{
    {_PAGE} totalIsExact @include(if: $counted) truncated
    nodes {{ entity {{ ...E }} reasons matchedColumns {{ path }} }}
  }}
}} {_ENTITY}"""

COLUMNS = f"""
query Columns($ref: Ref!, {_PAGING}) {{
  entity(ref: $ref) {{ ... on Dataset {{
    columns(first: $first, after: $after) {{ {_PAGE} nodes {{ ...E }} }}
  }} }}
}} {_ENTITY}"""

COLUMN = f"""
query Column($ref: Ref!, $path: String!) {{
  entity(ref: $ref) {{ ... on Dataset {{ column(path: $path) {{ ...E }} }} }}
}} {_ENTITY}"""

FIELDS = f"""
query Fields($ref: Ref!) {{ entity(ref: $ref) {{ ... on Column {{ fields {{ ...E }} }} }} }}
{_ENTITY}"""

LINEAGE = f"""
query Lineage(
  $ref: Ref!, $column: String, $direction: LineageDirection!, $depth: Int,
  $collapseJobs: Boolean!, $maxNodes: Int!
) {{
  entity(ref: $ref) {{ ... on Traceable {{
    id
    lineage(
      column: $column, direction: $direction, depth: $depth,
      collapseJobs: $collapseJobs, maxNodes: $maxNodes
    ) {{ ...G }}
  }} }}
}} {_GRAPH}"""

DAG = f"""
query Dag($source: String, $collapseJobs: Boolean!, $maxNodes: Int!) {{
  projectLineage(source: $source, collapseJobs: $collapseJobs, maxNodes: $maxNodes) {{ ...G }}
}} {_GRAPH}"""

IMPACT = f"""
query Impact($ref: Ref!, $column: String, {_PAGING}) {{
  entity(ref: $ref) {{ ... on Traceable {{
    impact(column: $column, first: $first, after: $after) {{
      {_PAGE} truncated warnings {{ source message }}
      nodes {{ node {{ ...N }} {_PATH} knownColumns certain whole }}
    }}
  }} }}
}} {_NODE}"""

CHECK = f"""
query Check($change: ProposedChange!) {{
  checkChanges(changes: [$change]) {{ checks {{
    safe truncated doubts warnings {{ source message }} owners {{ kind name }}
    breaks {{ ...B }} mayBreak {{ ...B }} affected {{ ...B }} untraced {{ source place cause }}
    brokenContracts {{ contractId name version }}
  }} }}
}}
fragment B on Breakage {{ node {{ ...N }} columns owners {{ kind name }} }} {_NODE}"""


def edit(mutation: str, input_type: str, fields: str = "entity { ...E }") -> str:
    """Build the document of a mutation, whose payload is under `edit`."""
    name = mutation[0].upper() + mutation[1:]
    field = f"edit: {mutation}(input: $input) {{ {fields} }}"
    return f"mutation {name}($input: {input_type}!) {{ {field} }} {_ENTITY}"
