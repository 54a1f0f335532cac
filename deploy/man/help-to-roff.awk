# Turns --help texts into sections of a manual page. Each text follows a line "@ WORDS" that names its command; the
# first is the program's own, whose options are not repeated for each command.

function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  gsub(/'/, "\\(aq", text)
  return "\\&" text
}

function begin_section(title) {
  if (title != section) print ".SH " title
  section = title
}

/^@/ {
  command = substr($0, 3)
  block = ""
  if (command != "") {
    begin_section("COMMANDS")
    print ".SS " escaped(command)
  }
  next
}

/^$/ { next }

/^Usage: / {
  sub(/^Usage: /, "")
  print ".PP\n\\fB" escaped($0) "\\fR"
  next
}

/^[A-Z][a-z]+:$/ {
  block = $0
  next
}

block == "Subcommands:" { next }

block == "Example:" {
  sub(/^ +/, "")
  if (command != "") print ".PP\nExample:\n.B " escaped($0)
  next
}

# A term and its meaning. After a long term the meaning has a line of its own.
/^  [^ ]/ {
  term = meaning = substr($0, 3)
  sub(/  .*/, "", term)
  meaning = substr(meaning, length(term) + 1)
  sub(/^ +/, "", meaning)
  if (command == "") {
    common[$0] = 1
    begin_section("OPTIONS")
  } else if ($0 in common) {
    next
  }
  sub(/ REQUIRED$/, "", term)
  sub(/,--/, ", --", term)
  print ".TP\n\\fB" escaped(term) "\\fR"
  if (meaning != "") print escaped(meaning)
  next
}

/^ / {
  sub(/^ +/, "")
  print escaped($0)
  next
}

{ print ".PP\n" escaped($0) ($0 ~ /\.$/ ? "" : ".") }
