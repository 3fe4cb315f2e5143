// SPDX-License-Identifier: MIT
#include "selftests/support/cuda/ptx.h"

#include <stdbool.h>
#include <string.h>

#include "selftests/support/check.h"

#define MAX_INSTRUCTIONS 64
#define MAX_REGISTERS 96

#define OPCODES(each) \
	each(mov) each(cvt) each(ld) each(st) each(add) each(sub) each(mul) each(mad) each(div) \
	each(max) each(min) each(and) each(or) each(xor) each(setp) each(selp) each(bra) each(ret)
#define AS_ENUM(name) OP_##name,
#define AS_TEXT(name) #name,

enum opcode { OPCODES(AS_ENUM) NR_OPCODES };
enum { COLUMN, ROW, ROWS, THREAD, THREADS, PARAMETER, NR_BUILT_IN };

/* Every operand is a register: a number gets one that holds it from the start. */
struct instruction {
	enum opcode opcode;
	char kind,
		comparison; /* 'u', 's', 'f' or 'b'; the second letter of "ge", "gt" or "ne", or '<' */
	unsigned int bytes, nr_operands, operands[4];
	int guard; /* or -1 */
	uint64_t offset;
};

struct ptx_program {
	char names[MAX_REGISTERS][16];
	uint64_t initial[MAX_REGISTERS];
	unsigned int nr_registers, nr_instructions;
	struct instruction instructions[MAX_INSTRUCTIONS];
};

static unsigned int declare(struct ptx_program *program, const char *name, uint64_t value)
{
	CHECK(program->nr_registers < MAX_REGISTERS);
	snprintf(program->names[program->nr_registers], sizeof(*program->names), "%s", name);
	program->initial[program->nr_registers] = value;
	return program->nr_registers++;
}

static unsigned int register_of(struct ptx_program *program, const char *name)
{
	for (unsigned int i = 0; i < program->nr_registers; i++)
		if (!strcmp(program->names[i], name))
			return i;
	CHECK(*name >= '0' && *name <= '9');
	return declare(program, name, strtoull(name, NULL, 10));
}

static void read_opcode(struct instruction *to, const char *word)
{
	static const char *const names[] = { OPCODES(AS_TEXT) };
	const char *type = strrchr(word, '.');
	size_t length = strcspn(word, ".");

	while (strlen(names[to->opcode]) != length || strncmp(names[to->opcode], word, length) != 0)
		CHECK(++to->opcode < NR_OPCODES);
	if (type) {
		to->kind = type[1];
		to->bytes = strtoul(type + 2, NULL, 10) / 8;
	}
	if (to->opcode == OP_setp)
		to->comparison = (char)(word[5] == 'l' ? '<' : word[5] == 'n' ? '!' : word[6]);
	if (strstr(word, ".param"))
		to->opcode = OP_mov;
}

static void read_line(struct ptx_program *program, char *line)
{
	static const char gaps[] = " ,;[]{}";
	struct instruction *to = &program->instructions[program->nr_instructions];
	char *rest, *word = strtok_r(line, gaps, &rest), *plus;

	if (word && !strcmp(word, ".reg")) {
		strtok_r(NULL, gaps, &rest);
		while ((word = strtok_r(NULL, gaps, &rest)))
			declare(program, word, 0);
	} else if (word && strchr(word, ':')) {
		*strchr(word, ':') = '\0';
		declare(program, word, program->nr_instructions);
	} else if (word && *word != '.') {
		CHECK(++program->nr_instructions < MAX_INSTRUCTIONS);
		to->guard = *word == '@' ? (int)register_of(program, word + 1) : -1;
		read_opcode(to, *word == '@' ? strtok_r(NULL, gaps, &rest) : word);
		while ((word = strtok_r(NULL, gaps, &rest))) {
			plus = strchr(word, '+');
			if (plus) {
				*plus = '\0';
				to->offset = strtoull(plus + 1, NULL, 10);
			}
			CHECK(to->nr_operands < 4);
			to->operands[to->nr_operands++] = register_of(program, word);
		}
	}
}

struct ptx_program *ptx_compile(const char *text)
{
	static const char *const built_in[NR_BUILT_IN] = { "%ctaid.x", "%ctaid.y", "%nctaid.y",
							   "%tid.x",   "%ntid.x",  "pieces" };
	struct ptx_program *program = calloc(1, sizeof(*program));
	char *copy = strdup(text), *rest;

	CHECK(program && copy);
	for (int i = 0; i < NR_BUILT_IN; i++)
		declare(program, built_in[i], 0);
	for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		read_line(program, line);
	free(copy);
	return program;
}

union word {
	uint64_t u64;
	uint32_t u32;
	uint16_t u16;
	uint8_t u8;
	double f64;
	float f32;
};

static uint64_t load(const struct instruction *op, const union word *from)
{
	int unused = 64 - 8 * (int)op->bytes;
	uint64_t value = op->bytes == 8 ? from->u64 :
			 op->bytes == 4 ? from->u32 :
			 op->bytes == 2 ? from->u16 :
					  from->u8;

	return op->kind == 's' ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
}

static union word narrowed(const struct instruction *op, uint64_t value)
{
	return op->bytes == 8 ? (union word){ .u64 = value } :
	       op->bytes == 4 ? (union word){ .u32 = value } :
	       op->bytes == 2 ? (union word){ .u16 = value } :
				(union word){ .u8 = value };
}

static double real_of(const struct instruction *op, uint64_t bits)
{
	return op->bytes == 8 ? narrowed(op, bits).f64 : narrowed(op, bits).f32;
}

/* A double has digits enough that rounding twice gives a float's own sum or product. */
static uint64_t bits_of(const struct instruction *op, double real)
{
	return op->bytes == 8 ? (union word){ .f64 = real }.u64 :
				(union word){ .f32 = (float)real }.u32;
}

static bool is_less(const struct instruction *op, uint64_t a, uint64_t b)
{
	if (op->kind == 'f')
		return real_of(op, a) < real_of(op, b);
	return op->kind == 's' ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t compute(const struct instruction *op, uint64_t a, uint64_t b, uint64_t c)
{
	switch (op->opcode) {
	case OP_add:
		return op->kind == 'f' ? bits_of(op, real_of(op, a) + real_of(op, b)) : a + b;
	case OP_mul:
		return op->kind == 'f' ? bits_of(op, real_of(op, a) * real_of(op, b)) : a * b;
	case OP_sub:
		return a - b;
	case OP_mad:
		return a * b + c;
	case OP_div:
		CHECK(b);
		return a / b;
	case OP_max:
		return is_less(op, a, b) ? b : a;
	case OP_min:
		return is_less(op, b, a) ? b : a;
	case OP_and:
		return a & b;
	case OP_or:
		return a | b;
	case OP_xor:
		return a ^ b;
	case OP_selp:
		return c ? a : b;
	case OP_setp:
		return op->comparison == '!' ? a != b :
		       op->comparison == 't' ? is_less(op, b, a) :
		       op->comparison == '<' ? is_less(op, a, b) :
					       !is_less(op, a, b);
	default:
		return a;
	}
}

static void access_memory(const struct instruction *op, uint64_t *registers,
			  void *(*reach)(uint64_t address, size_t bytes))
{
	bool loads = op->opcode == OP_ld;
	size_t nr_words = op->nr_operands - 1;
	uint64_t address = registers[op->operands[loads ? nr_words : 0]] + op->offset;
	uint8_t *memory = reach(address, nr_words * op->bytes);
	union word word = { 0 };

	CHECK(address % (nr_words * op->bytes) == 0);
	for (size_t i = 0; i < nr_words; i++, memory += op->bytes) {
		if (loads) {
			memcpy(&word, memory, op->bytes);
			registers[op->operands[i]] = load(op, &word);
		} else {
			word = narrowed(op, registers[op->operands[1 + i]]);
			memcpy(memory, &word, op->bytes);
		}
	}
}

static void run_thread(const struct ptx_program *program, uint64_t *registers,
		       void *(*reach)(uint64_t address, size_t bytes))
{
	for (uint64_t next = 0;;) {
		const struct instruction *op = &program->instructions[next++];
		const unsigned int *operands = op->operands;

		CHECK(next <= program->nr_instructions);
		if (op->guard >= 0 && !registers[op->guard])
			continue;
		if (op->opcode == OP_ret)
			return;
		if (op->opcode == OP_bra)
			next = registers[operands[0]];
		else if (op->opcode == OP_ld || op->opcode == OP_st)
			access_memory(op, registers, reach);
		else
			registers[operands[0]] = compute(op, registers[operands[1]],
							 registers[operands[2]],
							 registers[operands[3]]);
	}
}

void ptx_run(const struct ptx_launch *launch, void *(*reach)(uint64_t address, size_t bytes))
{
	uint64_t registers[MAX_REGISTERS];

	memcpy(registers, launch->program->initial, sizeof(registers));
	registers[ROWS] = launch->rows;
	registers[THREADS] = launch->threads;
	registers[PARAMETER] = launch->parameter;
	for (registers[COLUMN] = 0; registers[COLUMN] < launch->columns; registers[COLUMN]++)
		for (registers[ROW] = 0; registers[ROW] < launch->rows; registers[ROW]++)
			for (registers[THREAD] = 0; registers[THREAD] < launch->threads;
			     registers[THREAD]++)
				run_thread(launch->program, registers, reach);
}
