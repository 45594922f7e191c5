// Lists and calls with the TypeScript SDK. Arguments: the server's program, and its URL.

const assert = require("node:assert");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [command, url] = process.argv.slice(2);
const transports = [
  () => new StdioClientTransport({ command }),
  () => new StreamableHTTPClientTransport(new URL(url)),
];
const answer = { action: "accept", content: { cups: 2 } };

async function main() {
  for (const transport of transports) {
    for (const mode of ["legacy", "auto"]) {
      const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode } };
      const client = new Client({ name: "test", version: "1" }, options);
      client.setRequestHandler("elicitation/create", () => answer);
      await client.connect(transport());
      const call = (name, values) => client.callTool({ name, arguments: values });
      const { tools } = await client.listTools();
      assert(tools.some((tool) => tool.name === "lab__add"));
      const total = await call("lab__add", { left: 1, right: 2 });
      await call("lab__wrap", { content: [null] });
      await call("lab__maybe", {});
      const order = await call("lab__order", { drink: "tea" });
      const revision = client.getNegotiatedProtocolVersion();
      console.log(revision, `${total.structuredContent.result}`, order.content[0].text);
      await client.close();
    }
  }
}

main();
