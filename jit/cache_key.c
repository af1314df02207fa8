/* The key is the lowered code itself, which the program, its strategy (plug-ins included), the layout class and the
 * options have all shaped; and then the processor and the versions of what turns it into machine code. */
#include "ir/uses.h"
#include "jit/cache.h"
#include "passes/outline.h"

#include <ctype.h>
#include <inttypes.h>
#include <link.h>
#include <llvm-c/Core.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static void add_number(text *key, int64_t number)
{
    unsigned char packed[10];
    size_t length = 0;
    uint64_t rest = (uint64_t)number;
    for (; rest > 127; rest >>= 7)
        packed[length++] = (unsigned char)(rest | 128);
    packed[length++] = (unsigned char)rest;
    text_append(key, packed, length);
}

static void add_nodes(text *key, ir_node *const *nodes, int count)
{
    add_number(key, count);
    for (int i = 0; i < count; i++)
        add_number(key, nodes[i] ? nodes[i]->id + 1 : 0);
}

static void add_node(ir_node *node, void *key)
{
    int64_t fields[] = {node->id, node->kind, node->op, node->dtype, node->lanes, node->value.i, ir_is_modest(node)};
    for (int i = 0; i < COUNT_OF(fields); i++)
        add_number(key, fields[i]);
    add_nodes(key, node->args, node->count);
    add_nodes(key, node->results, node->result_count);
    for (int i = 0; node->kind == IR_AFFINE && i < node->count; i++)
        add_number(key, node->coefficients[i]);
    for (int64_t i = 0; node->kind == IR_TABLE && i < node->value.i; i++)
        add_number(key, node->entries[i].i);
    for (int side = 0; side < ir_region_count(node); side++) {
        add_nodes(key, node->regions[side]->params.at, node->regions[side]->params.count);
        add_nodes(key, node->regions[side]->results.at, node->regions[side]->results.count);
        add_number(key, node->regions[side]->nodes.count);
    }
    if (node->kind == IR_CHECK) {
        add_number(key, node->site->number);
        add_number(key, node->site->kind << 8 | node->site->shown_count);
    } else if (node->kind == IR_BUFFER) {
        add_number(key, node->buffer->home);
        add_nodes(key, &node->buffer->offset, 1);
    } else if (node->kind == IR_LOOP) {
        add_number(key, node->loop->kind << 2 | node->loop->backward << 1 | node->loop->run.parallel);
        add_nodes(key, &node->loop->run.step, 1);
    }
}

static void add_lines(ir_node *node, void *key)
{
    for (const source_origin *at = node->origin; at; at = at->call ? &at->call->origin : NULL)
        text_printf(key, "%s:%d:%d %s\n", at->file->name, at->at.line, at->at.column,
                    at->call ? at->call->function : "");
    add_number(key, 0);
}

/* A hash of the notes of the file that this code is in. They hold its build ID, which tells two builds of one version
 * apart. */
static uint64_t build_stamp;

static int find_build_stamp(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    uintptr_t own = (uintptr_t)context - file->dlpi_addr;
    bool is_own = false;
    for (int i = 0; i < file->dlpi_phnum; i++)
        is_own = is_own || (file->dlpi_phdr[i].p_type == PT_LOAD &&
                            own - file->dlpi_phdr[i].p_vaddr < file->dlpi_phdr[i].p_memsz);
    for (int i = 0; is_own && i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr): as ELF gives it */
            build_stamp = XXH3_64bits_withSeed((const void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr),
                                               file->dlpi_phdr[i].p_memsz, build_stamp);
    return is_own;
}

static void read_build_stamp(void)
{
    dl_iterate_phdr(find_build_stamp, &build_stamp);
}

cache_key cache_key_from(const text *contents)
{
    cache_key key = {.contents = {contents->bytes, contents->length}};
    XXH128_hash_t hash = XXH3_128bits(contents->bytes, contents->length);
    snprintf(key.digest, sizeof key.digest, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return key;
}

cache_key cache_key_of(const jit_request *job)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_build_stamp);
    const target *machine = job->machine;
    unsigned llvm[3];
    LLVMGetVersion(&llvm[0], &llvm[1], &llvm[2]);
    text contents = {.memory = job->memory};
    text_printf(&contents, "scanjit %s %" PRIx64 "\nLLVM %u.%u.%u\n%s %s %s\n%s\n", scan_version(), build_stamp,
                llvm[0], llvm[1], llvm[2], machine->triple, machine->cpu, machine->features, job->name);
    add_number(&contents, machine->math);
    add_number(&contents, outline_part_weight);
    add_number(&contents, job->loops->top->nodes.count);
    ir_visit(job->loops->top, add_node, &contents);
    ir_visit(job->loops->body, add_node, &contents);
    if (job->lines_folder) {
        text_printf(&contents, "%s\n", job->lines_folder);
        ir_visit(job->loops->body, add_lines, &contents);
    }
    return cache_key_from(&contents);
}

const char *cache_symbol(const jit_request *job, const cache_key *key)
{
    char *symbol = arena_format(job->memory, "scanjit_%.64s_%.16s", job->name, key->digest);
    for (char *c = symbol; *c; c++)
        if ((unsigned char)*c > 127 || !isalnum((unsigned char)*c))
            *c = '_';
    return symbol;
}
