# Turns the events of go test -json back into what a plain go test prints: the failures, and a line for each package.

# field returns a string field of the current event.
function field(name,    text, count, parts, i, part, result) {
	if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\""))
		return ""
	text = substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
	count = split(text, parts, /\\\\/)
	for (i = 1; i <= count; i++) {
		part = parts[i]
		gsub(/\\n/, "\n", part)
		gsub(/\\t/, "\t", part)
		gsub(/\\r/, "\r", part)
		gsub(/\\"/, "\"", part)
		gsub(/\\u003c/, "<", part)
		gsub(/\\u003e/, ">", part)
		gsub(/\\u0026/, "\\&", part)
		gsub(/\\u001b/, "\033", part)
		result = result (i > 1 ? "\\" : "") part
	}
	return result
}

# showFailures prints the tests of a package that failed or never ended, in the order in which they started.
function showFailures(package,    i, key) {
	for (i = 1; i <= started[package]; i++) {
		key = order[package, i]
		if (key in output)
			printf "%s%s", heading[key], output[key]
		delete output[key]
	}
}

!/^\{/ { print; next }

{
	action = field("Action")
	package = field("Package")
	test = field("Test")
	text = field("Output")
}

action == "build-output" { printf "%s", text > "/dev/stderr"; next }

test != "" && action == "run" {
	key = package SUBSEP (++started[package])
	order[package, started[package]] = key
	latest[package, test] = key
	output[key] = ""
}

test != "" {
	key = latest[package, test]
	indent = test
	gsub(/[^\/]/, "", indent)
	gsub(/\//, "    ", indent)
	if (action == "pass" || action == "skip")
		delete output[key]
	else if (text ~ /^ *--- FAIL: /)
		heading[key] = indent text
	else if (text !~ /^=== /)
		output[key] = output[key] (text ~ /^    / ? indent : "") text
	next
}

action == "output" {
	rest[package] = rest[package] text
	last[package] = text
}

action == "pass" || action == "skip" { printf "%s", last[package] }

action == "fail" {
	showFailures(package)
	printf "%s", rest[package]
	failed = 1
}

END { if (failed) print "FAIL" }
