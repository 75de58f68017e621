// Lets each box run one program three times an hour. The setting `program` names it.
// docs/abi.md has the messages and the command that builds this.
#include <stdint.h>

#define EXPORT(name) __attribute__((export_name(name)))
#define IMPORT(module, name) __attribute__((import_module(module), import_name(name)))

typedef struct { const char *at; uint32_t size; } text; // also WASI's iovec
#define TEXT(literal) ((text){literal, sizeof literal - 1})

IMPORT("boxgate_v1", "store_add") int64_t store_add(const char *key, uint32_t size, int64_t amount, int64_t ttl_ms);
IMPORT("wasi_snapshot_preview1", "fd_write") int fd_write(int fd, const text *parts, uint32_t count, uint32_t *written);

enum { SETTING_NAME = 1, SETTING_VALUE = 2, SUBSCRIPTION = 1, ERROR = 2 };
enum { BOX = 6, PROGRAM = 16, FLAGS = 21, DECISION = 1, REASON = 2 };
enum { HEADER = 5, PAGE = 65536, BUILTIN = 1, RECHECKED = 2, RUNS = 3, HOUR_MS = 3600000 };

static char *inbox, reply[256], name[64];
static text program = {name, 0};

// field returns the first value with a tag, which is empty if there is none.
static text field(uint32_t length, char tag) {
	for (uint32_t i = 0, size; i + HEADER <= length; i += HEADER + size) {
		__builtin_memcpy(&size, inbox + i + 1, sizeof size);
		if (inbox[i] == tag) return (text){inbox + i + HEADER, size};
	}
	return TEXT("");
}

// put writes a field at an offset of the reply, and returns where it ends.
static uint32_t put(uint32_t offset, char tag, text value) {
	reply[offset] = tag;
	__builtin_memcpy(reply + offset + 1, &value.size, sizeof value.size);
	__builtin_memcpy(reply + offset + HEADER, value.at, value.size);
	return offset + HEADER + value.size;
}

static uint64_t send(uint32_t length) { return (uint64_t)(uintptr_t)reply << 32 | length; }

// is_named reports whether the last part of a path is want.
static int is_named(text path, text want) {
	for (; want.size; path.size--, want.size--)
		if (!path.size || path.at[path.size - 1] != want.at[want.size - 1]) return 0;
	return !path.size || path.at[path.size - 1] == '/';
}

EXPORT("boxgate_v1_buffer") char *buffer(uint32_t size) {
	return inbox = (char *)(__builtin_wasm_memory_grow(0, size / PAGE + 1) * PAGE);
}

EXPORT("boxgate_v1_start") uint64_t start(uint32_t length) {
	text value = field(length, SETTING_VALUE);
	if (!is_named(field(length, SETTING_NAME), TEXT("program")) || !value.size || value.size > sizeof name)
		return send(put(0, ERROR, TEXT("it needs one setting, as in: program deploy")));
	__builtin_memcpy(name, value.at, program.size = value.size); // the next message overwrites the inbox
	return send(put(0, SUBSCRIPTION, TEXT("processSpawn")));
}

EXPORT("boxgate_v1_judge") uint64_t judge(uint32_t length) {
	text box = field(length, BOX), flags = field(length, FLAGS);
	int starts = !flags.size || !(flags.at[0] & (BUILTIN | RECHECKED)); // so that a run counts once
	if (!starts || !is_named(field(length, PROGRAM), program) || store_add(box.at, box.size, 1, HOUR_MS) <= RUNS)
		return send(put(0, DECISION, TEXT("\1")));
	uint32_t written;
	fd_write(2, (text[]){TEXT("over the limit: "), box}, 2, &written);
	return send(put(put(0, DECISION, TEXT("\3")), REASON, TEXT("it has run three times this hour; try again later")));
}
