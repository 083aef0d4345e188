// What the fuzzers share: taking values from the input, and running all of the core over a recording.
#pragma once

#include "offcpu.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>

// Gives zeros once it is used up.
class Input
{
public:
    Input(const uint8_t *bytes, size_t size) : m_next(reinterpret_cast<const char *>(bytes)), m_end(m_next + size) {}

    bool isUsedUp() const { return m_next == m_end; }

    std::string take(size_t size)
    {
        const char *start = m_next;
        m_next += std::min(size, static_cast<size_t>(m_end - m_next));
        return {start, m_next};
    }

    template <typename Number = uint8_t>
    Number number()
    {
        Number value = 0;
        const std::string bytes = take(sizeof(value));
        std::memcpy(&value, bytes.data(), bytes.size());
        return value;
    }

    bool flag() { return number() & 1; }

private:
    const char *m_next;
    const char *m_end;
};

// Mostly small, now and then anything.
inline uint64_t takeAmount(Input *input)
{
    const uint8_t amount = input->number();
    return amount == 0xff ? input->number<uint64_t>() : static_cast<uint64_t>(amount & 15) << (amount >> 4) * 2;
}

using Sink = std::function<void(const offcpu_record &)>;
// Gives the same records on each call.
using Source = std::function<void(const Sink &)>;

// Surveys, reports and charges, as two bytes of `choices` say. Aborts if the core breaks a promise of its headers.
void drive(offcpu_recording recording, const Source &source, uint16_t choices);
