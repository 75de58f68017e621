// Lets each box run one program three times an hour. The setting `program` names it.
// docs/abi.md has the messages and the command that builds this.

@external("boxgate_v1", "store_add")
declare function storeAdd(key: ArrayBuffer, size: i32, amount: i64, ttlMs: i64): i64;
@external("wasi_snapshot_preview1", "fd_write")
declare function fdWrite(fd: i32, parts: StaticArray<usize>, count: i32, written: usize): i32;

const SETTING_NAME = 1, SETTING_VALUE = 2, SUBSCRIPTION = 1, ERROR = 2;
const BOX = 6, PROGRAM = 16, FLAGS = 21, DECISION = 1, REASON = 2;
const HEADER = 5, BUILTIN = 1, RECHECKED = 2, RUNS = 3, HOUR_MS = 3_600_000;

// These are globals so that the collector leaves them in place between calls.
let inbox = new ArrayBuffer(0);
let reply = new ArrayBuffer(256);
let program = "";

// field returns the first value with a tag, which is empty if there is none.
function field(length: i32, tag: i32): string {
  const message = new DataView(inbox);
  for (let i = 0; i + HEADER <= length; ) {
    const end = i + HEADER + message.getInt32(i + 1, true);
    if (message.getUint8(i) == tag) return String.UTF8.decode(inbox.slice(i + HEADER, end));
    i = end;
  }
  return "";
}

// put writes a field at an offset of the reply, and returns where it ends.
function put(offset: i32, tag: i32, text: string): i32 {
  const value = Uint8Array.wrap(String.UTF8.encode(text));
  const message = new DataView(reply);
  message.setUint8(offset, u8(tag));
  message.setInt32(offset + 1, value.length, true);
  Uint8Array.wrap(reply).set(value, offset + HEADER);
  return offset + HEADER + value.length;
}

function send(length: i32): u64 {
  return (u64(changetype<usize>(reply)) << 32) | length;
}

function log(line: string): void {
  const bytes = String.UTF8.encode(line);
  fdWrite(2, [changetype<usize>(bytes), bytes.byteLength], 1, memory.data(4));
}

export function boxgate_v1_buffer(size: i32): ArrayBuffer {
  return (inbox = new ArrayBuffer(size));
}

export function boxgate_v1_start(length: i32): u64 {
  program = field(length, SETTING_VALUE);
  if (field(length, SETTING_NAME) != "program" || program == "") {
    return send(put(0, ERROR, "it needs one setting, as in: program deploy"));
  }
  return send(put(0, SUBSCRIPTION, "processSpawn"));
}

export function boxgate_v1_judge(length: i32): u64 {
  const box = field(length, BOX), key = String.UTF8.encode(box), flags = field(length, FLAGS);
  const starts = flags == "" || !(flags.charCodeAt(0) & (BUILTIN | RECHECKED)); // so that a run counts once
  const named = ("/" + field(length, PROGRAM)).endsWith("/" + program);
  if (!starts || !named || storeAdd(key, key.byteLength, 1, HOUR_MS) <= RUNS) {
    return send(put(0, DECISION, "\x01"));
  }
  log("over the limit: " + box);
  return send(put(put(0, DECISION, "\x03"), REASON, "it has run three times this hour; try again later"));
}
