#include "drive.h"

#include "offcpuwaits.h"

#include <array>
#include <cstdlib>
#include <memory>

namespace
{

void require(bool promise)
{
    if (!promise)
        std::abort();
}

void requirePrintable(const char *text)
{
    for (; text && *text; ++text)
        require(*text >= ' ' && *text <= '~');
}

void report(offcpu_ledger *ledger, const Source &source)
{
    if (offcpu_ledger_needs_stacks(ledger)) {
        offcpu_ledger_begin_replay(ledger, nullptr);
        source([ledger](const offcpu_record &record) { require(offcpu_ledger_replay(ledger, &record) == 0); });
        require(offcpu_ledger_end_replay(ledger) == 0);
    }

    const offcpu_statement *statement = offcpu_ledger_close(ledger);
    require(statement);
    for (size_t i = 0; i < statement->group_count; ++i) {
        for (size_t line = 0; line < statement->groups[i].line_count; ++line) {
            requirePrintable(statement->groups[i].lines[line].name);
            requirePrintable(statement->groups[i].lines[line].text);
        }
    }
    for (size_t i = 0; i < statement->budget_count; ++i) {
        uint64_t sum = 0;
        for (const uint64_t ns : statement->budgets[i].ns)
            sum += ns;
        require(sum == statement->budgets[i].wall_ns);
        const offcpu_budget_details *details = offcpu_statement_details(statement, i);
        require(!details->has_waits || details->run_queue_ns + details->io_wait_ns + details->sleep_ns ==
                                           statement->budgets[i].ns[OFFCPU_USE_OTHER_OFF_CPU]);
    }
    for (size_t i = 0; offcpu_statement_wall_stack(statement, i); ++i)
        requirePrintable(offcpu_statement_wall_stack(statement, i)->frames);
    for (size_t i = 0; offcpu_statement_wait(statement, i); ++i)
        requirePrintable(offcpu_statement_wait(statement, i)->threads);
}

void charge(offcpu_survey *survey, const Source &source, uint64_t foldNs, bool isExtended)
{
    struct Counts {
        size_t kept = 0;
        size_t sent = 0;
    } counts;

    offcpu_host host{};
    host.context = &counts;
    host.current_stack = [](void *context, size_t skipped) {
        return static_cast<offcpu_stack>((static_cast<Counts *>(context)->kept + skipped) % 4);
    };
    host.send_kept = [](void *context) { ++static_cast<Counts *>(context)->sent; };
    host.send_sample = [](void * /*context*/, const offcpu_sample *sample) { require(sample->stack < 4); };
    host.send_switch = [](void * /*context*/, const offcpu_place * /*place*/, bool /*out*/) {};

    offcpu_charge_options options{};
    options.kinds = OFFCPU_ALL_KINDS;
    options.fold_ns = foldNs;
    const std::unique_ptr<offcpu_charger, void (*)(offcpu_charger *)> charger(
        offcpu_charger_new(survey, &options, &host), offcpu_charger_free);
    const offcpu_host_extension extension{
        sizeof(extension), host.current_stack,
        [](void * /*context*/, const offcpu_sample *sample, const offcpu_sample_top *top) {
            require(sample->stack < 4 && top->inside < 4);
        },
        true};
    if (isExtended)
        offcpu_charger_extend(charger.get(), &extension);
    source([&](const offcpu_record &record) {
        const int verdict = offcpu_charger_feed(charger.get(), &record);
        require(verdict >= 0 && counts.sent <= counts.kept);
        counts.kept += verdict == OFFCPU_KEEP;
    });
    require(offcpu_charger_finish(charger.get()) == 0 && counts.sent == counts.kept);
}

} // namespace

void drive(offcpu_recording recording, const Source &source, uint16_t choices)
{
    offcpu_query query{};
    query.kinds = OFFCPU_ALL_KINDS;
    query.grouping = static_cast<offcpu_grouping>(choices & 7);
    query.slowest = choices >> 3 & 3;
    const std::unique_ptr<offcpu_ledger, void (*)(offcpu_ledger *)> owner(offcpu_ledger_new(&query),
                                                                          offcpu_ledger_free);

    const offcpu_wait_query waits{sizeof(waits), (choices >> 11 & 1) != 0, (choices >> 12 & 1) != 0};
    if (choices >> 13 & 1)
        offcpu_ledger_ask_for_waits(owner.get(), &waits);

    recording.estimates = choices >> 5 & 1;
    recording.listener = offcpu_ledger_listener(owner.get());
    const std::unique_ptr<offcpu_survey, void (*)(offcpu_survey *)> survey(offcpu_survey_new(&recording),
                                                                           offcpu_survey_free);
    offcpu_survey_set_scope(survey.get(), static_cast<offcpu_scope>(choices >> 6 & 3));
    source([&survey](const offcpu_record &record) { require(offcpu_survey_feed(survey.get(), &record) == 0); });
    require(offcpu_survey_finish(survey.get(), choices >> 8 & 1) == 0);

    report(owner.get(), source);
    const std::array<uint64_t, 4> folds{0, 1000, OFFCPU_DEFAULT_FOLD_NS, OFFCPU_MAX_FOLD_NS};
    charge(survey.get(), source, folds.at(choices >> 9 & 3), choices >> 14 & 1);
}
