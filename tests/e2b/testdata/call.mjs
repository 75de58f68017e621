// One call of the SDK, with its outcome as a line of JSON:
//   call.mjs create
//   call.mjs <sandboxID> run <cmd> | write <path> <bytes> | read <path>
import { Sandbox } from "e2b";

const [id, verb, subject, bytes] = process.argv.slice(2);
const verbs = {
  run: async (sandbox) => (await sandbox.commands.run(subject)).stdout,
  write: async (sandbox) => (await sandbox.files.write(subject, "x".repeat(Number(bytes)))).path,
  read: (sandbox) => sandbox.files.read(subject),
};

try {
  const output = id === "create" ? (await Sandbox.create()).sandboxId : await verbs[verb](await Sandbox.connect(id));
  console.log(JSON.stringify({ ok: true, output }));
} catch (error) {
  console.log(JSON.stringify({ ok: false, error: `${error.name}: ${error.message}` }));
}
