# SPDX-License-Identifier: MIT
# Turns abidw's XML into a line for each enumerator, structure and member: its name, then what must
# not change. Only names that match the variable "ours" count. Sizes and offsets are in bytes.

function attribute(key) {
	if (!match($0, " " key "='[^']*'"))
		return ""
	return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4)
}

function size_of(type) {
	while (type in base && bits[type] == "")
		type = base[type]
	return bits[type] ~ /^[0-9]+$/ ? bits[type] / 8 : "any"
}

function place(bit) {
	return int(bit / 8) (bit % 8 ? " bit " bit % 8 : "")
}

# What has no type name of its own is listed as a part of its parent. Reserved members may change.
function print_members(type, path, start,    i, inner, offset, full) {
	for (i = 1; i <= nr_members[type]; i++) {
		inner = member_type[type, i]
		offset = start + member_offset[type, i]
		full = path (member_name[type, i] == "" ? "" : "." member_name[type, i])
		if (member_name[type, i] ~ /^reserved[0-9]*$/)
			continue
		if (full != path)
			print full, "offset", place(offset), "size", size_of(inner)
		if (names[inner] ~ /^__anonymous/)
			print_members(inner, full, offset)
	}
}

# The last of an enumeration that may grow.
/<enumerator name='MU_NL_NR_ATTRS'/ { next }
/<enumerator / && attribute("name") ~ ours { print attribute("name"), attribute("value") }

/ id='/ {
	id = attribute("id")
	names[id] = attribute("name")
	bits[id] = attribute("size-in-bits")
	base[id] = attribute("type-id")
}
/<underlying-type / { base[id] = attribute("type-id") }
/<typedef-decl / { is_typedef[id] = 1 }
/<(class|union)-decl / && !/\/>$/ { open_types[++depth] = id; is_record[id] = 1 }
/<\/(class|union)-decl>/ { depth-- }
/<data-member / { offset = attribute("layout-offset-in-bits") }
/<var-decl / && depth {
	type = open_types[depth]
	i = ++nr_members[type]
	member_name[type, i] = attribute("name")
	member_type[type, i] = attribute("type-id")
	member_offset[type, i] = offset
}

END {
	for (type in names) {
		if (names[type] !~ ours || !(type in is_record || type in is_typedef))
			continue
		# An ioctl's argument says how long it is, and so may grow.
		print names[type], member_name[type, 1] == "size" ? "least-size" : "size", size_of(type)
		print_members(type, names[type], 0)
	}
}
