// The benchmark's two large queries, answered from the gateway's store with no access control.
import Database from "better-sqlite3";

export const typeDefs = `
  type Query { catalog(name: String!): Catalog  table(catalog: String!, schema: String!, name: String!): Table }
  type Catalog { schema(name: String!): Schema }
  type Schema { tables(first: Int): TableConnection }
  type TableConnection { nodes: [Table!]! }
  type ColumnConnection { nodes: [Column!]! }
  interface Entity { name: String!  qualifiedName: String! }
  type DataJob implements Entity { name: String!  qualifiedName: String! }
  type Table implements Entity {
    name: String!  qualifiedName: String!  columns: ColumnConnection
    lineage(direction: LineageDirection!, depth: Int, maxNodes: Int!): LineageGraph
  }
  type Column { name: String!  position: Int  dataType: String  isNullable: Boolean }
  enum LineageDirection { DOWNSTREAM }
  enum EntityKind { DATASET DATA_JOB }
  enum LineageEdgeKind { INPUT OUTPUT DERIVES }
  type LineageGraph { nodes: [LineageNode!]!  edges: [LineageEdge!]! }
  type LineageNode {
    key: ID!  kind: EntityKind!  hops: Int!  hasMoreUpstream: Boolean!  hasMoreDownstream: Boolean!
    entity: Entity
  }
  type LineageEdge { fromKey: ID!  toKey: ID!  kind: LineageEdgeKind! }
`;

const db = new Database(process.env.STORE, { readonly: true });
db.pragma("mmap_size = 2147483648");
const AMONG = "IN (SELECT value FROM json_each(?))";
const rows = (sql) => db.prepare(sql).raw();
const catalog = db.prepare("SELECT id FROM catalogs WHERE name = ?");
const schema = db.prepare("SELECT id FROM schemas WHERE catalog_id = ? AND name = ?");
const tables = db.prepare(
  "SELECT id, name FROM relations WHERE schema_id = ? AND removed_at IS NULL ORDER BY name LIMIT ?",
);
const table = db.prepare("SELECT id, name, urn FROM relations WHERE schema_id = ? AND name = ?");
const columns = rows(`SELECT relation_id, name, position, data_type, is_nullable FROM columns
  WHERE relation_id ${AMONG}`);
const entityId = db.prepare("SELECT id FROM entities WHERE urn = ?").pluck();
const entities = rows(`SELECT id, urn, kind, name, qualified_name FROM entities WHERE id ${AMONG}`);
const leaving = rows(`SELECT from_id, to_id, kind FROM edges WHERE from_id ${AMONG} AND is_current`);
const entering = rows(`SELECT to_id, count(*) FROM edges WHERE to_id ${AMONG} AND is_current GROUP BY 1`);

export function columnsOf(tables) {
  const found = new Map(tables.map(({ id }) => [id, []]));
  for (const [id, name, position, dataType, nullable] of columns.all(listed(found.keys()))) {
    found.get(id).push({ name, position, dataType, isNullable: nullable === 1 });
  }
  return tables.map(({ id }) => ({ nodes: found.get(id).sort((a, b) => a.position - b.position) }));
}

function lineage(root, { depth }) {
  const hops = new Map([[entityId.get(root.urn), 0]]);
  const links = [];
  const follow = (ids, step) => {
    const reached = { INPUT: [], OUTPUT: [], DERIVES: [] };
    for (const link of leaving.all(listed(ids))) {
      links.push(link);
      if (step <= depth && !hops.has(link[1])) {
        hops.set(link[1], step);
        reached[link[2]].push(link[1]);
      }
    }
    return reached;
  };
  // A job counts with the dataset beyond it. One more step finds the edges among the last level.
  for (let step = 1, frontier = [...hops.keys()]; step <= depth + 1; step++) {
    const near = follow(frontier, step);
    frontier = near.DERIVES.concat(follow(near.INPUT, step).OUTPUT);
  }

  const nodes = entities.all(listed(hops.keys())).map(([id, urn, kind, name, qualifiedName]) => ({
    id, kind, hops: hops.get(id), key: Buffer.from(urn).toString("base64url"),
    entity: { name, qualifiedName, type: kind === "DATASET" ? "Table" : "DataJob" },
    place: 0, shownInputs: 0, hasMoreUpstream: false, hasMoreDownstream: false,
  }));
  const isDataset = (node) => node.kind === "DATASET";
  nodes.sort((a, b) => a.hops - b.hops || isDataset(a) - isDataset(b)
    || (a.entity.qualifiedName < b.entity.qualifiedName ? -1 : 1));
  const byId = new Map(nodes.map((node, place) => [node.id, Object.assign(node, { place })]));
  const edges = [];
  for (const [fromId, toId, kind] of links) {
    const from = byId.get(fromId), to = byId.get(toId);
    if (to) {
      to.shownInputs++;
      edges.push({ fromKey: from.key, toKey: to.key, kind, place: from.place * nodes.length + to.place });
    } else {
      from.hasMoreDownstream = true;
    }
  }
  for (const [id, count] of entering.all(listed(hops.keys()))) {
    byId.get(id).hasMoreUpstream = count > byId.get(id).shownInputs;
  }
  return { nodes, edges: edges.sort((a, b) => a.place - b.place) };
}

function listed(ids) {
  return JSON.stringify([...ids]);
}

export const resolvers = {
  Query: {
    catalog: (_, { name }) => catalog.get(name),
    table: (_, given) => table.get(schema.get(catalog.get(given.catalog).id, given.schema).id, given.name),
  },
  Catalog: { schema: ({ id }, { name }) => schema.get(id, name) },
  Schema: { tables: ({ id }, { first }) => ({ nodes: tables.all(id, first) }) },
  Table: { lineage },
};
export const typeOfEntity = (entity) => entity.type;
