// The caller of a stack, and the warnings about stacks that show none.
#include "core/sums.h"

extern "C" {
#include "model/cutstack.h"
#include "trace/callers.h"
#include "trace/stackline.h"
}

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

using Frames = std::vector<offcpu_frame>;

constexpr offcpu_frame in(const char *binary, const char *function = "")
{
    return {function, binary, false, false};
}

constexpr offcpu_frame jit(const char *function = "")
{
    return in("", function);
}

constexpr offcpu_frame xmit{"__dev_queue_xmit", "", true, false};
constexpr offcpu_frame libcSend = in("libc.so.6", "__libc_send");
constexpr offcpu_frame cut = jit(CUT_STACK_FRAME);
constexpr const char *musl = "ld-musl-x86_64.so.1";

std::string callerOf(const Frames &frames)
{
    return caller_among(frames.data(), frames.size());
}

std::string lineOf(const Frames &frames)
{
    texts pool{};
    const char *line = stack_line_of(&pool, frames.data(), frames.size());
    std::string copy = line ? line : "";
    texts_deinit(&pool);
    return copy;
}

constexpr offcpu_frame libc(const char *function)
{
    return in("libc.so.6", function);
}

Frames inPython(const Frames &functions)
{
    Frames frames{xmit, libcSend, in("_socket.cpython-312-x86_64-linux-gnu.so", "sock_send"), in("python3.12"),
                  in("python3.12", "method_vectorcall_VARARGS")};
    for (const offcpu_frame &function : functions)
        frames.insert(frames.end(), {in("libpython3.12.so.1.0", "_PyEval_EvalFrameDefault"), function});
    frames.insert(frames.end(), {in("python3.12", "run_mod"), in("python3.12", "main")});
    return frames;
}

Frames inNode(const Frames &functions)
{
    Frames frames{xmit, libcSend, in("node", "uv__try_write"),
                  in("node", "non-virtual thunk to node::LibuvStreamWrap::DoTryWrite(uv_buf_t**, unsigned long*)"),
                  in("node", "Builtins_CallApiCallback")};
    frames.insert(frames.end(), functions.begin(), functions.end());
    frames.insert(frames.end(), {in("node", "Builtins_JSEntry"), in("node", "llhttp_execute"), in("node", "uv_run"),
                                 in("node", "main")});
    return frames;
}

Frames inJava(const Frames &functions)
{
    Frames frames{xmit, libcSend, in("libnio.so", "Java_sun_nio_ch_SocketDispatcher_write0")};
    frames.insert(frames.end(), functions.begin(), functions.end());
    frames.insert(frames.end(), {in("libjvm.so", "jni_CallStaticVoidMethod"), in("libjli.so", "JavaMain")});
    return frames;
}

class StackWarnings : public Sums
{
protected:
    void sendFrom(const Frames &frames, int count, int32_t pid = 7)
    {
        const offcpu_stack stack = stackOf(frames);
        for (int i = 0; i < count; ++i, m_time += ms)
            add(OWN_EVENT_SOFTIRQ, pid + 1000, m_time, m_time + 1000, {{OWN_VECTOR, netRx}, {OWN_NS, 1000}}, {}, stack,
                "", pid);
    }

    std::vector<std::string> warnings()
    {
        status(m_time, OWN_IS_LAST);
        offcpu_query query{};
        query.grouping = OFFCPU_BY_STACK;
        const offcpu_statement &statement = report(query);
        std::vector<std::string> texts;
        for (size_t i = 0; i < statement.message_count; ++i) {
            if (statement.messages[i].severity == OFFCPU_WARNING)
                texts.emplace_back(statement.messages[i].text);
        }
        return texts;
    }

private:
    uint64_t m_time = 0;
};

} // namespace

TEST(Callers, SkipPythonsInterpreterAndStandardLibrary)
{
    const offcpu_frame standard = jit("py::SocketIO.write:/usr/lib/python3.12/socket.py");
    const offcpu_frame frozen = jit("py::_run_code:<frozen runpy>");
    for (const char *own : {"py::reply:/srv/app.py", "py::reply:/usr/lib/python3.12/site-packages/app.py"})
        EXPECT_EQ(callerOf(inPython({standard, jit(own), frozen})), own);
    EXPECT_EQ(callerOf(inPython({standard, frozen})), "sock_send");
    EXPECT_EQ(callerOf({in("python3.11", "_PyEval_EvalFrameDefault"), in("python3.11", "Py_RunMain")}), "");
    EXPECT_EQ(callerOf({libcSend, in("host", "PyObject_Call"), in("host", "run_script")}), "run_script");
}

TEST(Callers, SkipNodeV8AndTheirOwnScripts)
{
    const offcpu_frame standard = jit("JS:*writeOrBuffer node:internal/streams/writable:548:23");
    for (const char *own : {"JS:*reply /srv/app.js:1:2", "LazyCompile:~reply /srv/app.js:1"})
        EXPECT_EQ(callerOf(inNode({standard, jit("Builtin:InterpreterEntryTrampoline"), jit(own)})), own);
    EXPECT_EQ(callerOf(inNode({jit(), jit()})), "uv__try_write");
    // Interrupted in a script: the event loop did not cause that.
    EXPECT_EQ(callerOf({jit(), in("node", "Builtins_JSEntry"), in("node", "uv_run")}), "");
    EXPECT_EQ(callerOf({libcSend, in("node", "gossip"), in("node", "main")}), "gossip");
}

TEST(Callers, SkipTheJvmAndTheJdk)
{
    const offcpu_frame standard = jit("int sun.nio.ch.SocketChannelImpl.write(java.nio.ByteBuffer)");
    // Two of these packages are called as those of Go's library.
    for (const char *own :
         {"void Server.reply()", "byte[] io.shop.Cart.send(int)", "void net.shop.Cart.send()", "Lcom/shop/Cart;::send"})
        EXPECT_EQ(callerOf(inJava({standard, jit("Ljava/io/Writer;::flush"), jit("I2C/C2I adapters"),
                                   jit("Interpreter"), jit(own), jit("StubRoutines (1)")})),
                  own);
    EXPECT_EQ(callerOf(inJava({jit(), jit()})), "Java_sun_nio_ch_SocketDispatcher_write0");
    EXPECT_EQ(callerOf({jit("Interpreter"), jit("void java.lang.Thread.run()"), in("libjvm.so", "thread_entry")}), "");
}

TEST(Callers, AreUnknownIfTheStackWasCutBeforeTheProgram)
{
    EXPECT_EQ(callerOf({xmit, in(musl, "memset"), cut}), "");
    EXPECT_EQ(callerOf({xmit, cut}), "");
    EXPECT_EQ(callerOf({xmit, libcSend, in("app", "reply"), cut}), "reply");
    EXPECT_EQ(callerOf({xmit, libcSend, in("libc.so.6", "start_thread"), cut}), "__libc_send");
}

TEST(Callers, AreInTheKernelOnlyForAThreadWithoutUserFrames)
{
    EXPECT_EQ(callerOf({xmit}), "__dev_queue_xmit");
    EXPECT_EQ(callerOf({xmit, in("app"), in("app")}), "");
    EXPECT_EQ(callerOf({xmit, in("libc.so.6"), in("app")}), "");
    EXPECT_EQ(callerOf({xmit, in("app"), in("libc.so.6", "qsort"), in("app")}), "");
}

TEST(StackLines, HaveTheOneCallThatTheProgramMadeByItsPlainName)
{
    EXPECT_EQ(lineOf({xmit, libc("__GI___libc_write"), in("app", "reply"), in("app", "main"),
                      libc("__libc_start_call_main"), libc("__libc_start_main_impl"), in("app", "_start")}),
              "__dev_queue_xmit;write;reply;main");
    EXPECT_EQ(lineOf({libc("__futex_abstimed_wait_common"), libc("___pthread_cond_wait"), in("app", "work"),
                      libc("start_thread"), libc("clone3")}),
              "pthread_cond_wait;work");
    EXPECT_EQ(lineOf({libc("__memmove_avx_unaligned_erms"), in("app", "compare"), libc("msort_with_tmp"),
                      libc("__GI_qsort"), in("app", "sort"), libc(""), libc("__clone3")}),
              "memmove;compare;sort");
    EXPECT_EQ(lineOf({libc("pthread_mutex_lock@@GLIBC_2.2.5"), in("app", "save")}), "pthread_mutex_lock;save");
    // Linked statically
    EXPECT_EQ(lineOf({in("app", "__libc_send"), in("app", "reply"), in("app", "start_thread")}), "send;reply");
    EXPECT_EQ(lineOf({in("app", "syscall.Syscall"), in("app", "net.(*conn).Write"), in("app", "main.reply"),
                      in("app", "net/http.(*conn).serve"), in("app", "runtime.goexit")}),
              "net.(*conn).Write;main.reply");
}

TEST(StackLines, InventNoCall)
{
    EXPECT_EQ(lineOf({libc("__futex_abstimed_wait_common"), in("app", "work")}), "work");
    EXPECT_EQ(lineOf({libc("__GI___lll_lock_wait"), cut}), "");
    EXPECT_EQ(lineOf({libcSend, in("app", "__flush"), in("app", "main")}), "send;__flush;main");
    EXPECT_EQ(lineOf({xmit, libc("clone3")}), "__dev_queue_xmit");
}

TEST(StackLines, ShowTheRuntimeWhereTheProgramHasNoNames)
{
    EXPECT_EQ(lineOf({libc("epoll_wait"), in("libuv.so.1", "uv__io_poll"), in("libuv.so.1", "uv_run"), in("app")}),
              "epoll_wait;uv__io_poll;uv_run");
}

TEST_F(Sums, TheMarkOfACutStackIsAFrameButNoInnermostFunction)
{
    add(OWN_EVENT_WAIT, 7, 0, 9 * ms, {{OWN_NS, 9 * ms}}, {}, stackOf({in("app", "nap"), cut}));
    status(9 * ms, OWN_IS_LAST);
    const offcpu_wait *wait = offcpu_statement_wait(&report({}, {sizeof(offcpu_wait_query), true, false}), 0);
    ASSERT_NE(wait, nullptr);
    EXPECT_STREQ(wait->stack, "[stack cut];nap");
    EXPECT_STREQ(wait->innermost, "nap");
}

TEST_F(StackWarnings, NameTheProcessAndTheBinaryThatCannotBeUnwound)
{
    name(7, "service");
    sendFrom({xmit, in(musl, "sendto"), cut}, 30);
    sendFrom({xmit, in("service", "tick"), cut}, 10);
    EXPECT_THAT(warnings(), ElementsAre(AllOf(HasSubstr("service (7) has 75%"), HasSubstr(musl), HasSubstr("unwind"))));
}

TEST_F(StackWarnings, AskAJvmOnceForItsMapHoweverMuchItsOwnThreadsDo)
{
    name(7, "java");
    sendFrom(inJava({jit(), jit()}), 20);
    sendFrom(inJava({in("perf-7.map"), cut}), 20);
    sendFrom({xmit, in("libjvm.so", "CompileBroker::compiler_thread_loop()")}, 200);
    EXPECT_THAT(warnings(), ElementsAre(AllOf(HasSubstr("java (7) has nameless"), HasSubstr("100%"),
                                              HasSubstr("-XX:+PreserveFramePointer"))));
}

TEST_F(StackWarnings, LeaveTheRecorderOut)
{
    name(7, "hotspot-softirq");
    sendFrom({xmit, libcSend, in("hotspot-softirq-static")}, 100);
    EXPECT_THAT(warnings(), testing::IsEmpty());
}

TEST_F(StackWarnings, AskForTheSymbolsOfAStrippedBinaryUnlessBinariesAreMissing)
{
    name(7, "worker");
    sendFrom({xmit, libcSend, in("shop"), in("shop")}, 100);
    EXPECT_THAT(warnings(), ElementsAre(AllOf(HasSubstr("worker (7)"), HasSubstr("debug symbols of shop"))));
    warnAsHost("/srv/shop was not found.");
    EXPECT_THAT(warnings(), ElementsAre("/srv/shop was not found."));
}

TEST_F(StackWarnings, SpareProgramsWhoseStacksHaveNamesOrAreFew)
{
    sendFrom({xmit, libcSend, in("nginx"), in("nginx", "ngx_output_chain"), in("nginx"), in("nginx")}, 100, 7);
    sendFrom({xmit, libcSend, in("nginx")}, 30, 7);
    sendFrom(inPython({}), 100, 8);
    sendFrom({xmit, libcSend, in("sh")}, 50, 9);
    EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(StackWarnings, NameThreeProcessesAndCountTheRest)
{
    for (int32_t pid = 1; pid <= 5; ++pid)
        sendFrom({xmit, jit()}, 20 + pid, pid);
    EXPECT_THAT(warnings(), ElementsAre(HasSubstr("(5)"), HasSubstr("(4)"), HasSubstr("(3)"), HasSubstr(": 2.")));
}
