// Types for every operation in src/, from the schema. GraphQL Code Generator's command line does
// the same, and would double what has to be installed.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

import { preset } from "@graphql-codegen/client-preset";
import { codegen } from "@graphql-codegen/core";
import { buildASTSchema, parse, Source } from "graphql";

const OUTPUT = "src/generated/";

const schema = parse(readFileSync("../schema.graphql", "utf8"));
const documents = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file) && !file.startsWith("generated"))
  .sort()
  .flatMap((file) =>
    [...readFileSync(`src/${file}`, "utf8").matchAll(/\bgraphql\(\s*`([^`]*)`/g)].map(
      ([, rawSDL]) => ({
        location: `src/${file}`,
        rawSDL,
        document: parse(new Source(rawSDL, `src/${file}`)),
      }),
    ),
  );

const outputs = await preset.buildGeneratesSection({
  baseOutputDir: OUTPUT,
  schema,
  schemaAst: buildASTSchema(schema),
  documents,
  plugins: [],
  pluginMap: {},
  presetConfig: { fragmentMasking: false },
  config: {
    documentMode: "string",
    enumsAsTypes: true,
    useTypeImports: true,
    strictScalars: true,
    scalars: { BigInt: "number", DateTime: "string", JSON: "unknown" },
  },
});
mkdirSync(OUTPUT, { recursive: true });
for (const output of outputs) writeFileSync(output.filename, await codegen(output));
