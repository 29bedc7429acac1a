// A Streamable HTTP server on loopback. /open serves anyone; /locked wants a sign-in, which always succeeds.
import { once } from "node:events";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

export async function serveMcp(request, response) {
  const server = new McpServer({ name: "remote", version: "1" });
  server.registerTool("ping", { description: "Answers." }, () => ({ content: [{ type: "text", text: "pong" }] }));
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

export async function startRemote(port = 0) {
  // code-server rewrites a link to 127.0.0.1 for its own proxy, and drops the path.
  const http = createServer(serve).listen(port, "127.0.0.2");
  await once(http, "listening");
  const origin = `http://127.0.0.2:${http.address().port}`;
  const visits = [];
  const documents = {
    "/.well-known/oauth-protected-resource/locked": { resource: `${origin}/locked`, authorization_servers: [origin] },
    "/.well-known/oauth-authorization-server": {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    },
    "/register": { client_id: "editor", token_endpoint_auth_method: "none" },
    "/token": { access_token: "granted", token_type: "Bearer" },
  };

  function serve(request, response) {
    const { pathname, searchParams } = new URL(request.url, origin);
    visits.push(request.url);
    if (pathname === "/open" || request.headers.authorization === "Bearer granted") return serveMcp(request, response);
    if (pathname === "/locked") return response.writeHead(401, { "WWW-Authenticate": "Bearer" }).end();
    if (pathname === "/authorize") {
      const back = new URL(searchParams.get("redirect_uri"));
      back.search = new URLSearchParams({ code: "code", state: searchParams.get("state") });
      return response.writeHead(302, { Location: back.href }).end();
    }
    const status = pathname === "/register" ? 201 : documents[pathname] ? 200 : 404;
    return response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(documents[pathname] ?? {}));
  }

  http.unref();
  return { origin, visits };
}
