/*
 * Usage: filters bpf|seccomp
 * Spends its time in kernel code that it has just loaded: a socket filter with the name late_filter, or a seccomp
 * filter, which has none.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DIVISIONS 2000
#define ROUNDS 20000

static int load_socket_filter(int socket)
{
    static struct bpf_insn code[DIVISIONS + 2];
    for (size_t i = 0; i <= DIVISIONS; i++)
        code[i] =
            (struct bpf_insn){i % DIVISIONS ? BPF_ALU64 | BPF_DIV | BPF_K : BPF_ALU64 | BPF_MOV | BPF_K, .imm = 7};
    code[DIVISIONS + 1].code = BPF_JMP | BPF_EXIT;
    union bpf_attr request = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                              .insn_cnt = DIVISIONS + 2,
                              .insns = (uintptr_t)code,
                              .license = (uintptr_t) "GPL",
                              .prog_name = "late_filter"};
    int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
    return program < 0 || setsockopt(socket, SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program));
}

/* It reads an argument, so the kernel cannot remember its result. */
static int load_seccomp_filter(void)
{
    static struct sock_filter code[DIVISIONS + 2] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16)};
    for (size_t i = 1; i <= DIVISIONS; i++)
        code[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 7);
    code[DIVISIONS + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){DIVISIONS + 2, code});
}

int main(int argc, char **argv)
{
    int pair[2];
    if (argc != 2 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) ||
        (strcmp(argv[1], "bpf") == 0 ? load_socket_filter(pair[1]) : load_seccomp_filter()))
        return 1;
    char byte = 0;
    for (int i = 0; i < ROUNDS; i++) {
        if (write(pair[0], &byte, 1) != 1 || read(pair[1], &byte, 1) != 1)
            return 1;
    }
    return 0;
}
