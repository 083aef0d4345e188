// The report's JSON, which is printed item by item.
#include "core/sums.h"

#include <jansson.h>

extern "C" {
#include "output/documents.h"
}

#include <memory>

namespace
{

using Json = std::unique_ptr<json_t, decltype(&json_decref)>;

class PrintedJson : public Sums
{
protected:
    // Each sleeps for a millisecond in a stack of its own.
    void sleepInDistinctStacks(size_t count)
    {
        for (size_t i = 0; i < count; ++i) {
            std::vector<offcpu_frame> frames;
            for (size_t bit = 0; bit < 10; ++bit)
                frames.push_back({i >> bit & 1 ? "right" : "le\"ft", "app", false, false});
            add(OWN_EVENT_WAIT, 7, i * ms, (i + 1) * ms, {{OWN_NS, ms}}, {}, stackOf(frames));
        }
        status(count * ms, OWN_IS_LAST);
        report({}, {sizeof(offcpu_wait_query), true, false});
    }

    std::string print() const
    {
        char *bytes = nullptr;
        size_t size = 0;
        page to{};
        to.out = open_memstream(&bytes, &size);
        EXPECT_TRUE(print_json(&to, results()));
        fclose(to.out);
        const std::unique_ptr<char, decltype(&free)> owner(bytes, free);
        return {bytes, size};
    }
};

} // namespace

TEST_F(PrintedJson, IsTheDocumentThatThePageHolds)
{
    sleepInDistinctStacks(3);
    const Json printed(json_loads(print().c_str(), JSON_REJECT_DUPLICATES, nullptr), json_decref);
    ASSERT_EQ(json_array_size(json_object_get(printed.get(), "waits")), 3U);
    const page whole{};
    EXPECT_TRUE(json_equal(printed.get(), Json(report_object(&whole, results()), json_decref).get()));
}

TEST_F(PrintedJson, NeverHoldsAllOfAList)
{
    const size_t stackCount = 1000;
    sleepInDistinctStacks(stackCount);
    static size_t blocks;
    static size_t mostBlocks;
    json_set_alloc_funcs(
        [](size_t size) {
            mostBlocks = std::max(mostBlocks, ++blocks);
            return malloc(size);
        },
        [](void *block) {
            --blocks;
            free(block);
        });
    const std::string text = print();
    json_set_alloc_funcs(malloc, free);
    EXPECT_LT(mostBlocks, stackCount);
    const Json printed(json_loads(text.c_str(), 0, nullptr), json_decref);
    EXPECT_EQ(json_array_size(json_object_get(printed.get(), "waits")), stackCount);
}
