// Builds the text of a long trace in any order.
#pragma once

#include <cstdint>
#include <map>
#include <string>

class Lines
{
public:
    Lines &add(uint64_t time, const std::string &rest)
    {
        m_byTime.emplace(time, rest);
        return *this;
    }

    std::string text() const
    {
        std::string all;
        for (const auto &[time, rest] : m_byTime)
            all += std::to_string(time) + ' ' + rest + '\n';
        return all;
    }

private:
    std::multimap<uint64_t, std::string> m_byTime;
};
