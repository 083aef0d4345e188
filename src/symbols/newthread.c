/*
 * A thread is born at its parent's place in the C library's clone, but on an empty stack. The rules for that place
 * are the parent's, and would make a caller of whatever lies there. These functions often have no name.
 */
#include "symbols/frame.h"

#define X86_RSI 4
#define ARM64_X1 1
#define MAX_CODE_SIZE 8

/* The code up to the place, which ends with the system call */
static const struct birthplace {
    uint16_t elf_machine;
    bool may_fork; /* and then its second argument is not the stack */
    uint8_t size;
    unsigned char code[MAX_CODE_SIZE];
} birthplaces[] = {
    {EM_X86_64, false, 7, {0xb8, 0xb3, 0x01, 0x00, 0x00, 0x0f, 0x05}},        /* mov $SYS_clone3, %eax */
    {EM_X86_64, true, 7, {0xb8, 0x38, 0x00, 0x00, 0x00, 0x0f, 0x05}},         /* mov $SYS_clone, %eax */
    {EM_X86_64, true, 5, {0x48, 0x89, 0x0e, 0x0f, 0x05}},                     /* musl's mov %rcx, (%rsi) */
    {EM_AARCH64, false, 8, {0x68, 0x36, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}}, /* mov x8, SYS_clone3 */
    {EM_AARCH64, true, 8, {0x88, 0x1b, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}},  /* mov x8, SYS_clone */
};

bool is_new_thread(const struct dump *dump, const struct code_place *place, const struct frame *frame)
{
    if (frame->registers[RESULT_REGISTER] || !place->site)
        return false;
    const struct architecture *machine = dump->machine;
    const bool was_given_stack = frame->registers[machine->elf_machine == EM_AARCH64 ? ARM64_X1 : X86_RSI] ==
                                 frame->registers[machine->stack_pointer];
    unsigned char code[MAX_CODE_SIZE];
    binary_read_code(place->binary, place->site->address - sizeof(code), code, sizeof(code));
    for (size_t i = 0; i < sizeof(birthplaces) / sizeof(*birthplaces); i++) {
        const struct birthplace *known = &birthplaces[i];
        if (known->elf_machine == machine->elf_machine && (was_given_stack || !known->may_fork) &&
            memcmp(code + sizeof(code) - known->size, known->code, known->size) == 0)
            return true;
    }
    return false;
}
