add_compile_definitions(_GNU_SOURCE)

add_library(offcpu STATIC
    attribute/attributor.c
    attribute/charger.c
    attribute/lender.c
    base/array.c
    base/heap.c
    base/messages.c
    base/names.c
    base/printable.c
    base/table.c
    decode/catalog.c
    decode/context.c
    decode/frames.c
    decode/locks.c
    decode/payload.c
    decode/rows.c
    decode/step.c
    ftrace/events.c
    ftrace/line.c
    ftrace/reader.c
    ftrace/text.c
    ledger/account.c
    ledger/compare.c
    ledger/durations.c
    ledger/filter.c
    ledger/groups.c
    ledger/handlers.c
    ledger/ledger.c
    ledger/raises.c
    ledger/replay.c
    ledger/roster.c
    ledger/sites.c
    ledger/slowest.c
    ledger/statement.c
    ledger/subtotal.c
    ledger/texts.c
    pair/pairer.c
    pair/twins.c
    pair/waits.c
    scale/chains.c
    scale/clock.c
    scale/estimate.c
    scale/lives.c
    scale/ordinals.c
    scale/overlap.c
    scale/pairs.c
    scale/scaler.c
    scale/statistics.c
    survey/advice.c
    survey/caveats.c
    survey/lockadvice.c
    survey/survey.c
    survey/throttles.c
    timeline/agenda.c
    timeline/folds.c
    timeline/lanes.c
    timeline/timeline.c)
target_include_directories(offcpu PUBLIC include PRIVATE .)
target_link_libraries(offcpu PRIVATE m warnings)

pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(hotspot-softirq
    cli/command.c
    cli/convert.c
    cli/main.c
    cli/open.c
    cli/programs.c
    cli/record.c
    cli/reading.c
    cli/report.c
    cli/reportoptions.c
    cli/tracefile.c
    cli/unpack.c
    cli/words.c
    convert/batch.c
    convert/job.c
    convert/outputs.c
    convert/stream.c
    record/budget.c
    record/children.c
    record/handover.c
    record/meter.c
    record/recipe.c
    record/request.c
    record/run.c
    record/system.c
    record/targets.c
    report/budgets.c
    report/cells.c
    report/comparison.c
    report/csv.c
    report/folded.c
    report/grid.c
    report/json.c
    report/lkp.c
    report/messages.c
    report/objects.c
    report/table.c)
set_target_properties(hotspot-softirq PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROGRAM_DIR})
target_include_directories(hotspot-softirq PRIVATE .)
target_compile_definitions(hotspot-softirq PRIVATE VERSION="${PROJECT_VERSION}")
target_link_libraries(hotspot-softirq PRIVATE adapter PkgConfig::ARCHIVE PkgConfig::JANSSON warnings)
