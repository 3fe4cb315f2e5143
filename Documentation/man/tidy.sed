# SPDX-License-Identifier: MIT
# Brings lowdown's output to the habits of manual pages.

# A heading is on its macro's line, and begins a paragraph by itself.
/^\.S[HS]$/ {
	N
	s/\n/ /
}
/^\.S[HS] / {
	N
	s/\n\.[LP]P$//
}

# Literal text is bold, since a terminal has one font; and its dashes are those that a shell takes.
s/\\f(C|\(CR|\[CR\])/\\fB/g
:dash
s/(\\fB([^\\]|\\[^f])*)-/\1\x01/
t dash
/^\.EX$/,/^\.EE$/ s/\\?-/\x01/g
s/\x01/\\-/g
