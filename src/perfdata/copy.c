#include "perfdata/copy.h"

#include "base/saturate.h"
#include "perfdata/storednames.h"

#define DUMP_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR)
/* In the feature "compressed", after the version, the method, the level and the ratio */
#define DECOMPRESSION_ROOM_AT (4 * sizeof(uint32_t))

bool has_dumps(const struct recording *recording)
{
    ARRAY_FOR_EACH (const struct stored_event, event, &recording->events) {
        if (event->attributes.sample_type & DUMP_FIELDS)
            return true;
    }
    return false;
}

static bool has_chain(const struct perf_event_attr *event)
{
    return event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

/* The bytes are the caller's own copy. */
static void declare_chains(const struct copy *copy, struct bytes stored)
{
    struct perf_event_attr event = {0};
    size_t size = at_most(stored.left, sizeof(event));
    if (copy->keeps_dumps || !size)
        return;
    memcpy(&event, stored.at, size);
    event.exclude_callchain_user &= !(event.sample_type & PERF_SAMPLE_STACK_USER);
    event.sample_type = (event.sample_type & ~(uint64_t)DUMP_FIELDS) | (has_chain(&event) ? PERF_SAMPLE_CALLCHAIN : 0);
    event.sample_regs_user = event.sample_stack_user = event.sample_regs_intr = 0;
    memcpy((void *)stored.at, &event, size);
}

static void adapt_feature(const struct copy *copy, uint64_t feature, struct bytes bytes)
{
    if (feature == FEATURE_EVENTS) {
        uint32_t count = bytes_u32(&bytes);
        for (uint32_t size = bytes_u32(&bytes); count && !bytes.has_overrun; count--) {
            declare_chains(copy, bytes_take_part(&bytes, size));
            uint32_t id_count = bytes_u32(&bytes);
            bytes_sized_string(&bytes);
            bytes_take_items(&bytes, id_count, WORD_SIZE);
        }
    } else if (feature == FEATURE_COMPRESSED && bytes_take(&bytes, DECOMPRESSION_ROOM_AT) &&
               bytes.left >= sizeof(uint32_t)) {
        memcpy((void *)bytes.at, &(uint32_t){DECOMPRESSION_ROOM}, sizeof(uint32_t));
    }
}

static uint64_t position(const struct copy *copy)
{
    return (uint64_t)ftello(copy->out);
}

static void write_events(struct copy *copy)
{
    const struct array *events = &copy->recording->events;
    const size_t size = recording_event(copy->recording, 0)->attributes.size;
    struct perf_section ids = {position(copy), 0};
    ARRAY_FOR_EACH (const struct stored_event, event, events) {
        if (event->ids.count)
            fwrite(event->ids.items, WORD_SIZE, event->ids.count, copy->out);
    }
    copy->header.event_size = size + sizeof(ids);
    copy->header.events = (struct perf_section){position(copy), events->count * copy->header.event_size};
    ARRAY_FOR_EACH (const struct stored_event, event, events) {
        struct stored_event changed = *event;
        declare_chains(copy, bytes_of(changed.stored, size));
        ids = (struct perf_section){ids.offset + ids.size, event->ids.count * WORD_SIZE};
        fwrite(changed.stored, size, 1, copy->out);
        fwrite(&ids, sizeof(ids), 1, copy->out);
    }
    copy->header.data.offset = position(copy);
}

bool copy_begin(struct copy *copy, const struct recording *recording, const struct recording_part *part,
                bool keeps_dumps, FILE *out)
{
    *copy = (struct copy){recording, part, keeps_dumps, out, .header.magic = PERF_FILE_MAGIC};
    if (part == recording->parts.items) {
        copy->header.size = part->file.is_pipe ? PIPE_HEADER_SIZE : sizeof(copy->header);
        fwrite(&copy->header, copy->header.size, 1, out);
    }
    if (copy->header.size == sizeof(copy->header))
        write_events(copy);
    return compressor_init(&copy->compressor, out, false);
}

static void write_bytes(struct copy *copy, bool compresses, const void *bytes, size_t size)
{
    copy->has_compressed |= compresses;
    if (!compresses) {
        compressor_write(&copy->compressor, ZSTD_e_flush);
        fwrite(bytes, size, 1, copy->out);
    }
    /* A record may reach across two compressed ones. */
    for (size_t done = 0; compresses && done < size; done += MAX_CHUNK_SIZE) {
        size_t piece = at_most(size - done, MAX_CHUNK_SIZE);
        memcpy(compressor_add(&copy->compressor, piece), (const char *)bytes + done, piece);
    }
}

static void write_attached(struct copy *copy, struct perf_section section)
{
    struct array room = {0};
    for (uint64_t done = 0; done < section.size;) {
        const struct bytes bytes = perf_file_load(
            &copy->part->file,
            (struct perf_section){section.offset + done, at_most(section.size - done, MAX_CHUNK_SIZE)}, &room);
        if (bytes.has_overrun)
            break;
        done += fwrite(bytes.at, 1, bytes.left, copy->out) ? bytes.left : section.size;
    }
    array_deinit(&room);
}

void copy_record(struct copy *copy, const struct stored_record *record)
{
    if (record->type == RECORD_ATTRIBUTES || record->type == RECORD_FEATURE) {
        unsigned char changed[MAX_RECORD_SIZE];
        struct bytes body = bytes_of(memcpy(changed, record->start, record->size), record->size);
        bytes_take(&body, RECORD_HEADER_SIZE);
        if (record->type == RECORD_ATTRIBUTES) {
            declare_chains(copy, bytes_take_part(&body, recording_event(copy->recording, 0)->attributes.size));
        } else {
            uint64_t feature = bytes_u64(&body);
            adapt_feature(copy, feature, body);
        }
        write_bytes(copy, record->was_compressed, changed, record->size);
    } else if (record->type != RECORD_NAMES) {
        write_bytes(copy, record->was_compressed, record->start, record->size);
        write_attached(copy, record->attached);
    }
}

static unsigned char *put(unsigned char *at, const void *bytes, size_t size)
{
    return bytes && size ? mempcpy(at, bytes, size) : at;
}

/* All that comes before the user's part, or all if there is none. */
static struct bytes kernel_part(struct bytes chain)
{
    struct bytes rest = chain;
    size_t count = 0;
    while (rest.left && bytes_u64(&rest) != PERF_CONTEXT_USER)
        count++;
    return bytes_take_part(&chain, count * WORD_SIZE);
}

void copy_sample(struct copy *copy, const struct stored_record *record, const struct stored_sample *sample,
                 const struct sample_stack *stack)
{
    unsigned char changed[MAX_RECORD_SIZE + (MAX_USER_FRAMES + 2) * WORD_SIZE];
    unsigned char *at = put(changed + RECORD_HEADER_SIZE, sample->before_chain.at, sample->before_chain.left);
    if (has_chain(&sample->event->attributes)) {
        const struct bytes kernel = kernel_part(sample->chain);
        size_t rest = RECORD_HEADER_SIZE + sample->before_chain.left + kernel.left + sample->before_registers.left +
                      sample->after_dump.left + sample->end.left + 2 * WORD_SIZE;
        size_t count = at_most(stack->user_frame_count, saturating_difference(MAX_RECORD_SIZE, rest) / WORD_SIZE);
        at = put(at, &(uint64_t){kernel.left / WORD_SIZE + (count ? 1 + count : 0)}, WORD_SIZE);
        at = put(at, kernel.at, kernel.left);
        at = put(at, &(uint64_t){PERF_CONTEXT_USER}, count ? WORD_SIZE : 0);
        at = put(at, stack->user_frames, count * WORD_SIZE);
    }
    at = put(at, sample->before_registers.at, sample->before_registers.left);
    at = put(at, sample->after_dump.at, sample->after_dump.left);
    at = put(at, sample->end.at, sample->end.left);
    const struct perf_event_header header = {record->type, record->misc, (uint16_t)(at - changed)};
    put(changed, &header, sizeof(header));
    write_bytes(copy, record->was_compressed, changed, header.size);
}

/* The index of a hardware trace has positions in the file, and perf does without it. */
static bool write_features(struct copy *copy, const struct array *names)
{
    size_t count = 0;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (feature == FEATURE_NAMES ||
            (copy->recording->features[feature].offset && feature != FEATURE_AUXTRACE_INDEX)) {
            add_feature(&copy->header.features, feature);
            count++;
        }
    }
    struct perf_section table[FEATURE_COUNT] = {0};
    fwrite(table, sizeof(*table), count, copy->out);

    struct array room = {0};
    bool has_read = true;
    for (unsigned feature = 0, index = 0; feature < FEATURE_COUNT; feature++) {
        if (!has_feature(&copy->header.features, feature))
            continue;
        const struct bytes bytes = feature == FEATURE_NAMES ? bytes_of(names->items, names->count)
                                                            : recording_feature(copy->recording, feature, &room);
        has_read &= !bytes.has_overrun;
        adapt_feature(copy, feature, bytes);
        table[index++] = (struct perf_section){position(copy), bytes.left};
        if (bytes.left)
            fwrite(bytes.at, bytes.left, 1, copy->out);
    }
    array_deinit(&room);
    fseeko(copy->out, (off_t)(copy->header.data.offset + copy->header.data.size), SEEK_SET);
    fwrite(table, sizeof(*table), count, copy->out);
    return has_read;
}

/* perf writes these last. Without them, the copy is as unfinished as a killed perf leaves a file. */
static bool has_features(const struct recording *recording)
{
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (recording->features[feature].offset)
            return true;
    }
    return false;
}

bool copy_end(struct copy *copy, enum walk_end end, const struct array *names)
{
    static const struct perf_event_header stump = {PERF_RECORD_SAMPLE, 0, MAX_CHUNK_SIZE};
    bool is_pipe = copy->header.size == PIPE_HEADER_SIZE;
    bool is_cut = end == WALK_IS_CUT;
    if (is_cut)
        write_bytes(copy, copy->has_compressed, &stump, sizeof(stump));
    if (end == WALK_IS_UNFLUSHED)
        compressor_write_full_record(&copy->compressor);
    compressor_write(&copy->compressor, ZSTD_e_flush);
    bool is_whole = !copy->compressor.has_failed;
    compressor_deinit(&copy->compressor);

    if (is_pipe && (!is_cut || copy->has_compressed))
        write_names_into_pipe(names, copy->out);
    if (is_pipe || !copy->header.size)
        return is_whole;
    if (has_features(copy->recording)) {
        copy->header.data.size = position(copy) - copy->header.data.offset;
        is_whole &= write_features(copy, names);
    }
    fseeko(copy->out, 0, SEEK_SET);
    fwrite(&copy->header, sizeof(copy->header), 1, copy->out);
    return is_whole;
}
