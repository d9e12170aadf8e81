// Composes Lakegraph with a second subgraph, and prints a gateway's reply to each query given.
import { ApolloGateway, RemoteGraphQLDataSource } from "@apollo/gateway";
import { composeServices } from "@apollo/composition";
import { ApolloServer } from "@apollo/server";
import { ApolloServerPluginInlineTraceDisabled } from "@apollo/server/plugin/disabled";
import { startStandaloneServer } from "@apollo/server/standalone";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { composeServices as composeAsHive } from "@theguild/federation-composition";
import { parse } from "graphql";

const SUBGRAPH_URL = `${process.env.GRAPHQL_URL}/subgraph`;
const authorization = `Bearer ${process.env.TOKEN}`;

const typeDefs = parse(`
  extend schema @link(url: "https://specs.apollo.dev/federation/v2.9",
    import: ["@key", "@shareable", "@interfaceObject"])
  type Query { invoices(tables: [String!]!): InvoiceConnection! }
  type InvoiceConnection { nodes: [Invoice!]! pageInfo: PageInfo! }
  type PageInfo @shareable {
    hasNextPage: Boolean! hasPreviousPage: Boolean! startCursor: String endCursor: String
  }
  type Invoice { number: Int! table: Table }
  type Table @key(fields: "qualifiedName", resolvable: false) { qualifiedName: String! }
  type Column @key(fields: "urn") { urn: String! costCentre: String }
  enum OwnerKind { USER GROUP }
  type Owner @key(fields: "kind name") { kind: OwnerKind! name: String! desk: String }
`);
const resolvers = {
  Query: {
    invoices: (_, { tables }) => ({
      nodes: tables.map((qualifiedName, number) => ({ number, table: { qualifiedName } })),
    }),
  },
  Column: { costCentre: ({ urn }) => `for ${urn.split(",").at(-1).slice(0, -1)}` },
  Owner: { desk: ({ kind, name }) => `${kind} ${name}` },
};
// A subgraph that knows only the interface cannot also name its types, so this is another.
const ratings = {
  typeDefs: parse(`
    extend schema @link(url: "https://specs.apollo.dev/federation/v2.9",
      import: ["@key", "@interfaceObject"])
    type Query { rated(urn: String!): Dataset }
    type Dataset @key(fields: "urn") @interfaceObject { urn: String! stars: Int }
  `),
  resolvers: { Query: { rated: (_, { urn }) => ({ urn }) }, Dataset: { stars: () => 5 } },
};

const servers = [];
async function serve(name, subgraph) {
  const server = new ApolloServer({
    schema: buildSubgraphSchema(subgraph),
    plugins: [ApolloServerPluginInlineTraceDisabled()],
  });
  servers.push(server);
  const { url } = await startStandaloneServer(server, { listen: { host: "127.0.0.1", port: 0 } });
  return { name, url, typeDefs: subgraph.typeDefs };
}

const reply = await fetch(SUBGRAPH_URL, {
  method: "POST",
  headers: { authorization, "content-type": "application/json" },
  body: JSON.stringify({ query: "{ _service { sdl } }" }),
});
const subgraphs = [
  { name: "lakegraph", url: SUBGRAPH_URL, typeDefs: parse((await reply.json()).data._service.sdl) },
  await serve("billing", { typeDefs, resolvers }),
  await serve("ratings", ratings),
];
const [composed, byHive] = [composeServices(subgraphs), composeAsHive(subgraphs)];
const errors = [...(composed.errors ?? []), ...(byHive.errors ?? [])];
if (errors.length) throw new Error(errors.map((each) => each.message).join("\n"));

const router = new ApolloServer({
  gateway: new ApolloGateway({
    supergraphSdl: composed.supergraphSdl,
    buildService: ({ name, url }) =>
      new RemoteGraphQLDataSource({
        url,
        willSendRequest({ request, context }) {
          if (name === "lakegraph") request.http.headers.set("authorization", context.authorization);
        },
      }),
  }),
});
await router.start();
const replies = [];
for (const query of process.argv.slice(2)) {
  const { body } = await router.executeOperation({ query }, { contextValue: { authorization } });
  replies.push(body.singleResult);
}
console.log(JSON.stringify(replies));
await Promise.all([router, ...servers].map((each) => each.stop()));
