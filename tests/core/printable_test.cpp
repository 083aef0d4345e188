// How names are spelled, matched and cut. The sequences come from the Unicode standard.
#include <gtest/gtest.h>

#include <random>

extern "C" {
#include "base/printable.h"
#include "output/widths.h"
}

namespace
{

std::string printable(const std::string &name)
{
    std::string text(PRINTABLE_SIZE(name.size()), '\0');
    text.resize(static_cast<size_t>(make_printable(text.data(), name.data(), name.size()) - text.data()));
    return text;
}

std::string spelled(const std::string &bytes)
{
    std::string text;
    for (const unsigned char byte : bytes)
        text += {'\\', 'x', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    return text;
}

// As earlier releases showed it
std::string inAscii(const std::string &name)
{
    std::string text;
    for (const char byte : name)
        text += byte >= ' ' && byte <= '~' && byte != '\\' ? std::string{byte} : spelled({byte});
    return text;
}

bool isNamed(const std::string &text, const std::string &name)
{
    const char *rest = skip_name(text.c_str(), name.c_str());
    return rest && !*rest;
}

} // namespace

TEST(Printable, CharactersStayAsTheyAre)
{
    for (const char *name :
         {"größe", "工作线程", "e\u0301", "\u05e9\u05dc", "\U0001F469\u200d\U0001F4BB", "\u00a0", "\U0010FFFD"})
        EXPECT_EQ(printable(name), name);
}

TEST(Printable, ControlsAndBrokenSequencesAreSpelled)
{
    const std::vector<std::string> controls{"\t",       "\x1b",     "\x7f",   "\\",    "\xc2\x80",
                                            "\xc2\x85", "\xc2\x9f", "\u2028", "\u2029"};
    std::vector<std::string> bidirectional{"\xd8\x9c"};
    for (const char last : std::string("\x8e\x8f\xaa\xab\xac\xad\xae"))
        bidirectional.push_back({'\xe2', '\x80', last});
    for (const char last : std::string("\xa6\xa7\xa8\xa9"))
        bidirectional.push_back({'\xe2', '\x81', last});
    const std::vector<std::string> broken{
        "\x80", "\xff", "\xc0\xaf", "\xe0\x80\xaf", "\xf0\x80\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe6\xb1"};
    for (const auto &group : {controls, bidirectional, broken}) {
        for (const std::string &bytes : group) {
            EXPECT_EQ(printable("é" + bytes), "é" + spelled(bytes));
            EXPECT_EQ(printable(bytes + "é"), spelled(bytes) + "é");
        }
    }
}

TEST(Printable, AnyNameIsFoundAsItIsAsItIsShownAndByItsBytes)
{
    const std::vector<std::string> pieces{"a", "\\", "x2d", "é", "工", "\xe5", "\x80", "\n", "\u2028"};
    std::mt19937 random(1);
    for (int i = 0; i < 2000; ++i) {
        std::string name = "_";
        for (auto count = random() % 6; count; --count)
            name += pieces[random() % pieces.size()];
        const std::string text = printable(name);
        for (const std::string &typed : {name, text, inAscii(name)}) {
            ASSERT_TRUE(isNamed(text, typed)) << text << ' ' << typed;
            ASSERT_TRUE(contains_name(("f;" + text + ";g").c_str(), typed.c_str())) << text << ' ' << typed;
            ASSERT_FALSE(isNamed(text, typed + "b")) << text;
        }
    }
    EXPECT_FALSE(contains_name(R"(a\x1b)", "1b"));
    EXPECT_FALSE(isNamed("a-b", R"(a\x2db)"));
}

TEST(Widths, ACutKeepsCharactersTheirMarksAndSpellingsWhole)
{
    const std::string text = "a工e\u0301\\xff\U0001F680";
    EXPECT_EQ(width_of(text.c_str()), 1 + 2 + 1 + 4 + 2);
    const std::vector<int> bytes{0, 1, 1, 4, 7, 7, 7, 7, 11, 11, 15, 15};
    for (size_t width = 0; width < bytes.size(); ++width)
        EXPECT_EQ(cut_at(text.c_str(), static_cast<int>(width)), bytes[width]) << width;
    const std::vector<size_t> whole{0, 1, 1, 1, 4, 5, 5, 7, 7, 7, 7, 11, 11, 11, 11, 15, 15};
    for (size_t size = 0; size < whole.size(); ++size)
        EXPECT_EQ(whole_characters(text.c_str(), size), whole[size]) << size;
}
