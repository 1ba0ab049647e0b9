// A connection's whole life through OAuth: discovery, registration, consent, a
// tool call, a refresh and a revocation. It prints the page to open, and the
// person who opens it should allow reading.
//
// Usage: node oauth.mjs MCP_URL USERNAME
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { discoverAuthorizationServerMetadata, UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, username] = process.argv.slice(2);
const listener = createServer((_, response) => response.setHeader("Content-Type", "text/html").end("<h1>Back in the app</h1>"));
await once(listener.listen(0, "127.0.0.1"), "listening");
const redirectUrl = `http://127.0.0.1:${listener.address().port}/callback`;

const state = randomUUID();
const saved = {};
const provider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript client", redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"] },
  state: () => state,
  clientInformation: () => saved.client,
  saveClientInformation: (client) => { saved.client = client; },
  tokens: () => saved.tokens,
  saveTokens: (tokens) => { saved.tokens = tokens; },
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => { saved.verifier = verifier; },
  redirectToAuthorization: (page) => { saved.page = page; },
  invalidateCredentials: (what) => { delete saved[what]; },
};
const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider: provider });
const newClient = () => new Client({ name: "oauth", version: "1" });

const first = newTransport();
await assert.rejects(newClient().connect(first), UnauthorizedError);
assert.equal(saved.page.searchParams.get("resource"), url);
console.log(saved.page.href);
const [request] = await once(listener, "request");
const answer = new URL(request.url, redirectUrl).searchParams;
assert.equal(answer.get("state"), state);
assert.equal(answer.get("iss"), saved.page.origin);
await first.finishAuth(answer.get("code"));
assert.equal(saved.tokens.scope, "moodle:read");

const client = newClient();
await client.connect(newTransport());
async function whoAmI() {
  const result = await client.callTool({ name: "core_webservice_get_site_info", arguments: {} });
  assert.ok(!result.isError, result.content[0].text);
  return JSON.parse(result.content[0].text).username;
}
assert.equal(await whoAmI(), username);

// The client refreshes by itself when its access token is refused.
const before = saved.tokens;
saved.tokens = { ...before, access_token: "spent" };
assert.equal(await whoAmI(), username);
assert.notEqual(saved.tokens.refresh_token, before.refresh_token);

// The SDK has no call for revoking.
const metadata = await discoverAuthorizationServerMetadata(saved.page.origin);
const revoked = await fetch(metadata.revocation_endpoint, {
  method: "POST",
  body: new URLSearchParams({ client_id: saved.client.client_id, token: saved.tokens.refresh_token }),
});
assert.equal(revoked.status, 200);
await assert.rejects(whoAmI(), UnauthorizedError);
assert.equal(saved.tokens, undefined);

await client.close();
listener.close();
listener.closeAllConnections();
