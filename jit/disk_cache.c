/* One file an entry, written under a temporary name and published by rename. There is no index and no lock, so any
 * number of processes can share a folder, and one that is killed leaves at worst a temporary file. */
#include "base/limit.h"
#include "base/log.h"
#include "jit/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { DIGEST_LENGTH = 32, NAME_BYTES = 96, STALE_SECONDS = 3600, TRIMS_PER_LIMIT = 64, LARGEST_ENTRY = 1 << 30 };

static const char suffix[] = ".kernel";

/* The key and then the object follow it. */
typedef struct entry_header {
    XXH128_hash_t checksum; /* of everything after it */
    uint64_t key_size, object_size;
} entry_header;

typedef struct listed_file {
    char name[NAME_BYTES];
    int64_t bytes;
    struct timespec used;
    bool is_temporary;
} listed_file;

typedef struct listing {
    VEC(listed_file) files;
    int64_t bytes;
} listing;

/* Whoever can write there could make this process run their code. */
static bool is_private(const struct stat *file)
{
    return (file->st_uid == geteuid() || file->st_uid == 0) && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

/* A descriptor, which `memory` closes; or -1, with the reason in `why`. */
static int open_folder(arena *memory, const char *path, const char **why)
{
    struct stat status;
    int folder = file_close_with(memory, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    *why = folder >= 0       ? "others can write to it"
           : errno == ENOENT ? "it does not exist yet"
                             : "it cannot be opened as a folder";
    return folder >= 0 && fstat(folder, &status) == 0 && is_private(&status) ? folder : -1;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

static XXH128_hash_t checksum_of(const char *entry, size_t size)
{
    return XXH3_128bits(entry + sizeof(XXH128_hash_t), size - sizeof(XXH128_hash_t));
}

static bytes object_in(const char *entry, size_t size, bytes key)
{
    entry_header header;
    if (size <= sizeof header + key.size)
        return (bytes){0};
    memcpy(&header, entry, sizeof header);
    bytes object = {entry + sizeof header + key.size, size - sizeof header - key.size};
    bool whole = header.key_size == key.size && header.object_size == object.size &&
                 XXH128_isEqual(header.checksum, checksum_of(entry, size));
    return whole && memcmp(entry + sizeof header, key.data, key.size) == 0 ? object : (bytes){0};
}

typedef struct reading {
    arena *memory;
    int file;
    bytes key, object;
} reading;

static void read_entry(void *context)
{
    reading *r = context;
    struct stat status;
    if (fstat(r->file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
        status.st_size > LARGEST_ENTRY)
        return;
    bytes entry = file_read_all(r->memory, r->file);
    r->object = object_in(entry.data, entry.size, r->key);
    /* The time of the last use orders eviction. Refreshing it seldom spares a shared file system. */
    if (r->object.data && time(NULL) - status.st_mtime > STALE_SECONDS)
        futimens(r->file, NULL);
}

bytes disk_cache_load(arena *memory, const char *path, const cache_key *key)
{
    const char *name = arena_format(memory, "%s%s", key->digest, suffix), *why;
    int folder = open_folder(memory, path, &why);
    if (folder < 0) {
        log_line("the cache folder %s is not used: %s", path, why);
        return (bytes){0};
    }
    reading r = {memory, openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC), key->contents, {0}};
    if (r.file < 0)
        return (bytes){0};
    error_guard(read_entry, &r);
    close(r.file);
    if (!r.object.data) {
        cache_count(SCAN_COUNT_DISK_FAULTS);
        log_line("the cache entry %s/%s is damaged or not private, and is passed over", path, name);
    }
    return r.object;
}

static void close_folder(void *folder)
{
    closedir(folder);
}

/* The cache's own files in a folder; nothing else there is ever touched. */
static listing list_folder(arena *memory, const char *path)
{
    listing list = {0};
    DIR *folder = opendir(path);
    if (folder)
        arena_defer(memory, close_folder, folder);
    int descriptor = folder ? dirfd(folder) : -1;
    for (const struct dirent *each; descriptor >= 0 && (each = readdir(folder));) {
        const char *name = each->d_name;
        struct stat status;
        if (strspn(name, "0123456789abcdef") != DIGEST_LENGTH ||
            strncmp(name + DIGEST_LENGTH, suffix, strlen(suffix)) != 0 || strlen(name) >= NAME_BYTES ||
            fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || S_ISDIR(status.st_mode))
            continue;
        listed_file file = {.bytes = status.st_size,
                            .used = status.st_mtim,
                            .is_temporary = name[DIGEST_LENGTH + strlen(suffix)] != '\0'};
        memcpy(file.name, name, strlen(name) + 1);
        vec_push(memory, list.files, file);
        list.bytes += file.bytes;
    }
    return list;
}

static int by_last_use(const void *a, const void *b)
{
    struct timespec x = ((const listed_file *)a)->used, y = ((const listed_file *)b)->used;
    return x.tv_sec != y.tv_sec ? (x.tv_sec > y.tv_sec) - (x.tv_sec < y.tv_sec)
                                : (x.tv_nsec > y.tv_nsec) - (x.tv_nsec < y.tv_nsec);
}

static void trim(arena *memory, const char *path, int folder, int64_t allowed)
{
    listing list = list_folder(memory, path);
    if (!list.files.count)
        return;
    qsort(list.files.at, (size_t)list.files.count, sizeof *list.files.at, by_last_use);
    vec_each (file, list.files) {
        bool abandoned = file->is_temporary && time(NULL) - file->used.tv_sec > STALE_SECONDS;
        if (list.bytes <= allowed && !abandoned)
            continue;
        list.bytes -= file->bytes;
        if (unlinkat(folder, file->name, 0) == 0 && !file->is_temporary)
            cache_count(SCAN_COUNT_EVICTIONS);
    }
}

static bool publish(int folder, const cache_key *key, bytes entry)
{
    static atomic_uint serial;
    char name[NAME_BYTES], temporary[NAME_BYTES];
    snprintf(name, sizeof name, "%s%s", key->digest, suffix);
    /* The clock tells apart processes of one number on machines that share the folder. */
    snprintf(temporary, sizeof temporary, "%s%s.%x.%x.%" PRIx64, key->digest, suffix, (unsigned)getpid(), serial++,
             (uint64_t)(1e9 * seconds_now()));
    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool written = file_write_all(file, entry);
    if (close(file) == 0 && written && renameat(folder, temporary, folder, name) == 0)
        return true;
    unlinkat(folder, temporary, 0);
    return false;
}

void disk_cache_store(arena *memory, const char *path, const cache_key *key, bytes object)
{
    int64_t allowed = limit_value(LIMIT_CACHE_DISK);
    entry_header header = {.key_size = key->contents.size, .object_size = object.size};
    text entry = {.memory = memory};
    text_append(&entry, &header, sizeof header);
    text_append(&entry, key->contents.data, key->contents.size);
    text_append(&entry, object.data, object.size);
    header.checksum = checksum_of(entry.bytes, entry.length);
    memcpy(entry.bytes, &header, sizeof header);

    const char *why;
    make_folders(arena_string(memory, path));
    int folder = open_folder(memory, path, &why);
    bool stored = folder >= 0 && publish(folder, key, (bytes){entry.bytes, entry.length});
    cache_count(stored ? SCAN_COUNT_DISK_WRITES : SCAN_COUNT_DISK_FAULTS);
    if (!stored)
        log_line("the kernel could not be stored in %s", path);
    /* Listing a large folder is slow, so it is done about once for each 64th of the limit that is written. */
    if (stored && header.checksum.low64 % (uint64_t)(allowed / TRIMS_PER_LIMIT + 1) < entry.length)
        trim(memory, path, folder, allowed);
}

void disk_cache_describe(text *out, const char *path)
{
    if (!path) {
        text_printf(out, "folder:  off\n");
        return;
    }
    const char *why;
    int folder = open_folder(out->memory, path, &why), entries = 0;
    listing list = list_folder(out->memory, path);
    vec_each (file, list.files)
        entries += !file->is_temporary;
    text_printf(out, "folder:  %s\nstate:   %s%s\nentries: %d\nbytes:   %" PRId64 " of at most %" PRId64 "\n", path,
                folder >= 0 ? "in use" : "not in use: ", folder >= 0 ? "" : why, entries, list.bytes,
                limit_value(LIMIT_CACHE_DISK));
}

void disk_cache_clear(arena *memory, const char *path)
{
    listing list = list_folder(memory, path);
    vec_each (file, list.files)
        if (unlink(arena_format(memory, "%s/%s", path, file->name)) != 0 && errno != ENOENT)
            fail(SCAN_ERROR_IO, "cannot remove %s/%s: %s", path, file->name, strerror(errno));
}
