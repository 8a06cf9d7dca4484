// Makes one call with Contiva's SAP client, and prints the result as the last line, in JSON.
// Usage: node sap_client.js PART METHOD ARGUMENTS, where ARGUMENTS is a JSON array.
// The client takes its URLs and credentials from the SAP_* environment variables.
const { default: SapClient } = require("@contiva/sap-integration-suite-client");

const [part, method, args] = process.argv.slice(2);
const client = new SapClient({ noCache: true });
client[part][method](...JSON.parse(args)).then((result) => {
  process.stdout.write(`\n${JSON.stringify(result ?? null)}\n`);
});
