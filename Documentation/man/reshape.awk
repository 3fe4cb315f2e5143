# SPDX-License-Identifier: MIT
# Gives a page of Documentation/ the shape of a manual page, still in Markdown.
# Variables: page (such as mu-run.1), pages (all of them), summary.
#
# A block of code with no language, before the first heading, is the synopsis. Tables become lists,
# which fit any terminal, and links become their text.

function name_of(file) {
	return substr(file, 1, length(file) - 2)
}

function without_links(line,    link) {
	while (match(line, /\[[^][]*\]\([^)]*\)/)) {
		link = substr(line, RSTART + 1, RLENGTH - 1)
		line = substr(line, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) \
		       substr(line, RSTART + RLENGTH)
	}
	return line
}

function split_row(line, cells,    count, i) {
	gsub(/\\\|/, "\001", line)
	count = split(substr(line, 2), cells, "|") - 1
	for (i = 1; i <= count; i++) {
		gsub(/^ +| +$/, "", cells[i])
		gsub(/\001/, "|", cells[i])
	}
	return count
}

# The first cell that has text is the term. Where there could be doubt, the others name their columns.
function list_item(line,    cells, count, i, term, text, label) {
	count = split_row(line, cells)
	for (i = 1; i <= count; i++) {
		label = count > 2 && columns[i] !~ /^(Meaning|)$/ ? "*" columns[i] ":* " : ""
		if (cells[i] == "")
			continue
		if (term == "")
			term = (i > 1 ? label : "") cells[i]
		else
			text = text (text == "" ? ": " : "  \n") label cells[i]
	}
	return term "\n" text "\n"
}

function emit(line) {
	if (in_synopsis)
		synopsis = synopsis line "\n"
	else
		body = body line "\n"
}

NR == 1 { next }

/^```/ {
	in_code = !in_code
	if (in_code)
		in_synopsis = $0 == "```" && !past_introduction
	emit("```")
	if (!in_code)
		in_synopsis = 0
	next
}
in_code { emit($0); next }

/^\|-/ { next }
/^\|/ {
	if (in_table++)
		emit(list_item(without_links($0)))
	else
		split_row($0, columns)
	next
}
{ in_table = 0 }

/^## / { past_introduction = 1; emit("# " toupper(substr($0, 4))); next }
/^###/ { emit(substr($0, 2)); next }
{ emit(without_links($0)) }

END {
	print "# NAME\n\n" name_of(page) " - " summary "\n"
	if (synopsis != "")
		print "# SYNOPSIS\n\n" synopsis
	print "# DESCRIPTION\n" body "\n# SEE ALSO\n"
	count = split(pages, others, " ")
	for (i = 1; i <= count; i++) {
		if (others[i] != page)
			see = see (see == "" ? "" : ", ") "**" name_of(others[i]) "**(" \
			      substr(others[i], length(others[i])) ")"
	}
	print see "\n\nThe rest of the manual is the folder `Documentation` of SoftMU's sources."
}
