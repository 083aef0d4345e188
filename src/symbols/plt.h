/* The entries of a binary's procedure linkage table, which have no symbols. Each jumps through a slot that has one. */
#pragma once

#include "symbols/elffile.h"

/* `name` is an offset into the dynamic symbols' strings. Returns false to stop. */
typedef bool plt_visitor(void *context, uint64_t address, uint64_t size, uint32_t name);

/* Only for x86-64 and arm64 */
void list_plt_entries(Elf *elf, plt_visitor *visit, void *context);
