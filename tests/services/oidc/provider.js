// A real OpenID provider. Arguments: its port, the audience, and each client's extra claims as JSON.
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [port, audience, claimsText] = process.argv.slice(2);
const claims = JSON.parse(claimsText);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

new Provider(`http://127.0.0.1:${port}`, {
  clients: Object.keys(claims).map((name) => ({
    client_id: name,
    client_secret: "only-for-tests",
    grant_types: ["client_credentials"],
    response_types: [],
    redirect_uris: [],
  })),
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      defaultResource: () => "urn:lakegraph",
      getResourceServerInfo: () => ({ scope: "", audience, accessTokenFormat: "jwt" }),
    },
  },
  extraTokenClaims: (_, token) => claims[token.clientId],
}).listen(Number(port), "127.0.0.1");
