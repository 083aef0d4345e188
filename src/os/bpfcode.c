#include "os/bpfcode.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not through libbpf, since the perf back end is built without it. */
void locate_bpf_code(int program, struct bpf_code *code)
{
    *code = (struct bpf_code){0};
    struct bpf_prog_info info = {.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)code->starts,
                                 .nr_jited_func_lens = MAX_BPF_FUNCTIONS,
                                 .jited_func_lens = (uintptr_t)code->sizes};
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.info.bpf_fd = (__u32)program;
    request.info.info_len = sizeof(info);
    request.info.info = (uintptr_t)&info;
    syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request));
    while (code->count < MAX_BPF_FUNCTIONS && code->starts[code->count])
        code->count++;
}
