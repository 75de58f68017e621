package mcpserver

import "github.com/boxgate/boxgate/internal/api"

func instructions(workspace string) string {
	where := "A box is a Linux sandbox with its own files, processes and ports. Start one with sandbox_start, and give its id to the other tools. Work in /work. "
	if workspace != "" {
		where = "The box is a working copy on the user's own machine, and is not isolated: change nothing outside it. Work in " + workspace +
			", where commands start. The tools also know it as /work, but commands do not. "
	}
	return where + "Results are JSON. An error has a status, a code and a hint: follow the hint. " +
		"423 means that a person has taken the box over: wait, and restart nothing. policy_denied is final: do not work around it."
}

// A tool is one operation, or several that its argument action chooses from.
type tool struct {
	name, description string
	actions           []action
	readOnly          bool
	awaitsPerson      bool
	outside           bool // it makes no sense to a server that is bound to one box
}

type action struct {
	name      string
	operation string
}

func only(operation string) []action { return []action{{"", operation}} }

// modelDefaults keep a result within what a model can take in.
var modelDefaults = api.Args{"maxOutput": 64 << 10}

var tools = []tool{
	{name: "sandbox_start", actions: only("createBox"), outside: true,
		description: "Start a new box, ready at once, and get its id. It freezes when idle and wakes by itself, so keep using the same box. " +
			"With repos, it has a checkout of each, set up and on a branch of its own, in a space that outlives the box; space goes back into one. " +
			"To go on with the files of any other box that has stopped, give restore."},
	{name: "sandbox_spaces", outside: true,
		description: "Manage spaces. list shows them, and repos the repos that sandbox_start can check out. status shows or waits for one. " +
			"retry sets a failed one up again. remove destroys one that is finished with, and keeps any unpushed work, of which create with restore makes a space again.",
		actions: []action{{"list", "listSpaces"}, {"repos", "listRepos"}, {"status", "getSpace"}, {"retry", "retrySpace"}, {"remove", "deleteSpace"}, {"create", "createSpace"}}},
	{name: "sandbox_list", actions: only("listBoxes"), readOnly: true, outside: true,
		description: "List your team's boxes. Look here before starting another."},
	{name: "sandbox_status", actions: only("getBox"), readOnly: true,
		description: "Show a box's state, services with their URLs, listening ports, whether a person holds it, and what waits for approval. It does not wake the box."},
	{name: "sandbox_stop", actions: only("stopBox"),
		description: "Stop a box for good: its processes and URLs end. /work is archived for some days, and sandbox_start can restore it. " +
			"Do not stop a box whose URL a person may still open."},
	{name: "sandbox_exec", actions: only("exec"),
		description: "Run a bash command in a box. Each call is a new shell in /work, so use cwd or cd. " +
			"A null exitCode means that it is still running: do not run it again, but call sandbox_procs with action wait and the execId. " +
			"For a server use background, or better sandbox_wire. For a program that needs a terminal, give terminal and then type with sandbox_procs. " +
			"denials lists what a policy refused, and why."},
	{name: "sandbox_procs",
		description: "Manage a box's commands. list shows them. wait returns a command's result when it ends, or its output so far. " +
			"logs reads output by offset. input writes to its stdin or terminal (end a line with \\n). resize changes its terminal. " +
			"stop ends all that it started. port waits until a port takes connections.",
		actions: []action{
			{"list", "listExecs"}, {"wait", "getExec"}, {"logs", "readLog"}, {"input", "sendInput"}, {"resize", "resizeTerminal"},
			{"stop", "stopExec"}, {"port", "awaitPort"},
		}},
	{name: "sandbox_wire",
		description: "Manage a box's services. declare makes or changes one: with port alone it gives that port a URL that a person can open, " +
			"and with cmd the server is also started and kept running, with its output under the execId in the result. " +
			"A new service that you name has a URL only with web: true. remove ends one, rotate gives it a new URL, and ports lists what is listening.",
		actions: []action{{"declare", "declareService"}, {"remove", "removeService"}, {"rotate", "rotateKey"}, {"ports", "listPorts"}}},
	{name: "sandbox_get", actions: only("createLink"),
		description: "Get a link that downloads a file, or a directory as a tar.gz, with no token and for a short time. To look at a file yourself, use sandbox_read."},
	{name: "sandbox_secrets",
		description: "Manage your team's secrets, whose values are never shown. list, set, import (a .env file's text) and delete change the team's. " +
			"give chooses those that all of a box's commands get as variables; sandbox_exec can also name some for one command. " +
			"Output shows [secret NAME] in place of a value.",
		actions: []action{{"list", "listSecrets"}, {"set", "setSecret"}, {"import", "importSecrets"}, {"delete", "deleteSecret"}, {"give", "giveSecrets"}}},
	{name: "sandbox_review", actions: only("review"), awaitsPerson: true,
		description: "Hand a build that you have tested to a person, and wait for their answer. " +
			"Test first, where they will use it: a page from a new browser session, its login included (they have none of your cookies, so let it sign itself in, or put a test account in what); " +
			"an app on the box's screen, with sandbox_input and sandbox_shot. Write what in the person's language. The card shows only its first two lines, " +
			"so put their steps first: where to start, what to do, what success looks like. End with what you tested yourself. " +
			"Prefer open: web, with port, for anything that runs in a browser; open: box hands over a window on DISPLAY=:99, or a device. " +
			"Give the person shareUrl, not productUrl, which has no means to answer. A new what replaces the card; reviewId goes on waiting for it, also after timed_out. " +
			"The outcome report has all that they sent in fromHuman: read it, and go on. done is not an approval. " +
			"While they have a box card open, commands get 423: they are trying it, so do not restart or reinstall the app."},
	{name: "sandbox_report", actions: only("getReport"), readOnly: true,
		description: "Read a person's report by its reportId: text, drawings, files, recordings and their transcript, with fresh links. Its pictures follow the text."},
	{name: "sandbox_scene", actions: only("scene"),
		description: "Evaluate JavaScript in the page that a person has open in the waiting web review, to see what they see. The page tells them so. Look; do not act for them."},
	{name: "sandbox_takeover", actions: only("requestTakeover"), awaitsPerson: true,
		description: "Ask a person to do a step on the box's screen that only they can, such as a login, and wait until they hand the box back with their message. " +
			"Bring the screen to that step first, and give them the url. requestId goes on waiting. To have a build tried, use sandbox_review."},
	{name: "sandbox_shot", actions: only("shot"), readOnly: true,
		description: "Take a picture of the box's screen (DISPLAY=:99, or its device), or with url, of a page in a new browser. It works while a person has taken over, and then says takeover: true."},
	{name: "sandbox_input", actions: only("input"),
		description: "Click, type, press keys, drag and scroll on the box's screen, at the places that a shot shows. Keys go to the window under the pointer, so click first. Take a shot to see the result."},
	{name: "sandbox_device",
		description: "Manage the box's device, such as a phone emulator, whose screen is then the one that is shot, worked and reviewed. " +
			"status lists the operator's profiles and waits until the device is ready. attach starts one by name, and detach ends it.",
		actions: []action{{"status", "getDevice"}, {"attach", "attachDevice"}, {"detach", "detachDevice"}}},
	{name: "sandbox_read", actions: only("read"), readOnly: true,
		description: "Read a text file as numbered lines, list a directory, or look at an image. A relative path is under /work."},
	{name: "sandbox_write", actions: only("write"),
		description: "Create or overwrite a text file, with its directories. To change a part of a file, use sandbox_edit."},
	{name: "sandbox_edit", actions: only("edit"),
		description: "Replace exact text in a file, and get the diff. oldString must occur once, so include enough of the lines around it, or set replaceAll."},
	{name: "sandbox_ls", actions: only("ls"), readOnly: true, description: "List a directory, with sizes and times, to a depth."},
	{name: "sandbox_glob", actions: only("glob"), readOnly: true, description: "Find files by a pattern such as **/*.test.ts. It honours .gitignore."},
	{name: "sandbox_grep", actions: only("grep"), readOnly: true,
		description: "Search files for a regular expression. It honours .gitignore and skips binaries."},
	{name: "sandbox_stat", actions: only("stat"), readOnly: true, description: "Show a path's type, size, mode and time."},
	{name: "sandbox_mkdir", actions: only("mkdir"), description: "Make a directory, with its parents."},
	{name: "sandbox_move", actions: only("move"), description: "Move or rename a file or a directory."},
	{name: "sandbox_remove", actions: only("remove"), description: "Delete a file, or with recursive a directory."},
	{name: "sandbox_batch", actions: only("batch"),
		description: "Make several file or bash calls in order in one step, and get a result for each. Use it to read or edit many files at once."},
	{name: "sandbox_mcp",
		description: "Use MCP servers inside a box. add takes mcpServers as in mcp.json, with a command or a url. list and remove manage them. " +
			"tools lists a server's tools, and call calls one. mcporter runs that CLI against them.",
		actions: []action{
			{"list", "listMCPServers"}, {"add", "addMCPServers"}, {"remove", "removeMCPServers"}, {"tools", "listMCPTools"}, {"call", "callMCPTool"},
			{"mcporter", "mcporter"},
		}},
	{name: "sandbox_git_push", actions: only("gitPush"),
		description: "Commit all changes, and push them to a branch of the operator's archive, which outlives the box. It needs no credentials."},
}
