// ftrace text, in pieces of any size. The input's length makes the choices, so that real traces are seeds.
#include "drive.h"

#include "offcpuftrace.h"

#include <memory>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const std::unique_ptr<offcpu_ftrace, void (*)(offcpu_ftrace *)> ftrace(offcpu_ftrace_new(), offcpu_ftrace_free);
    const auto inPieces = [&](const auto &take) {
        Input input(bytes, size);
        std::string piece;
        do {
            piece = input.take(1 + size % 251);
        } while (take(piece) && !piece.empty());
    };

    inPieces([&](const std::string &piece) { return offcpu_ftrace_scan(ftrace.get(), piece.data(), piece.size()); });
    if (offcpu_ftrace_finding(ftrace.get()) != OFFCPU_FTRACE_READABLE)
        return 0;

    const Source source = [&](Sink sink) {
        const auto pass = [](void *context, const offcpu_record *record) {
            (*static_cast<Sink *>(context))(*record);
            return 0;
        };
        inPieces([&](const std::string &piece) {
            return offcpu_ftrace_read(ftrace.get(), piece.data(), piece.size(), pass, &sink) == 0;
        });
    };
    drive(*offcpu_ftrace_recording(ftrace.get()), source, static_cast<uint16_t>(size));
    return 0;
}
