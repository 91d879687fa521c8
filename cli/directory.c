#include "directory.h"

#include "files.h"
#include "source/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct walk {
    cli_listing *listing;
    size_t root_length;
    bool skips, takes_sources;
    struct stat skipped;
    bool complete;
} walk;

bool cli_is_directory(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *cli_join_path(const char *folder, const char *name)
{
    char *path = cli_resize(NULL, strlen(folder) + strlen(name) + 2, 1);
    stpcpy(stpcpy(stpcpy(path, folder), cli_ends_with(folder, "/") ? "" : "/"), name);
    return path;
}

static void add_entry(walk *w, char *path, size_t size)
{
    cli_listing *listing = w->listing;
    if (listing->count == listing->capacity) {
        listing->capacity = 2 * listing->capacity + 64;
        listing->entries = cli_resize(listing->entries, listing->capacity, sizeof *listing->entries);
    }
    listing->entries[listing->count++] = (cli_entry){path, path + w->root_length, size};
}

static void walk_folder(walk *w, const char *folder);

static void visit(walk *w, const char *folder, int handle, const struct dirent *entry)
{
    const char *name = entry->d_name;
    bool is_module = cli_ends_with(name, ".spv") || (w->takes_sources && cli_names_a_shader(name));
    if ((!is_module && entry->d_type == DT_REG) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return;

    char *path = cli_join_path(folder, name);
    struct stat status;
    bool found = fstatat(handle, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (found && S_ISDIR(status.st_mode)) {
        if (!w->skips || status.st_dev != w->skipped.st_dev || status.st_ino != w->skipped.st_ino)
            walk_folder(w, path);
    } else if (!found || (is_module && S_ISLNK(status.st_mode) && fstatat(handle, name, &status, 0) != 0)) {
        w->complete = cli_error(NULL, path, "cannot read: %s", strerror(errno));
    } else if (is_module && S_ISREG(status.st_mode)) {
        add_entry(w, path, (size_t)status.st_size);
        return;
    }
    free(path);
}

/* The longest path that the system takes limits the depth. */
static void walk_folder(walk *w, const char *folder)
{
    DIR *stream = opendir(folder);
    while (stream) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry)
            break;
        visit(w, folder, dirfd(stream), entry);
    }
    if (errno)
        w->complete = cli_error(NULL, folder, "cannot read: %s", strerror(errno));
    if (stream)
        closedir(stream);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const cli_entry *)a)->relative, ((const cli_entry *)b)->relative);
}

static bool list(const char *root, const char *skipped, bool takes_sources, cli_listing *listing)
{
    *listing = (cli_listing){0};
    walk w = {.listing = listing, .root_length = strlen(root) + !cli_ends_with(root, "/"), .complete = true};
    w.takes_sources = takes_sources;
    w.skips = skipped && stat(skipped, &w.skipped) == 0;
    walk_folder(&w, root);
    if (listing->count)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_paths);
    return w.complete;
}

bool cli_list_modules(const char *root, const char *skipped, cli_listing *listing)
{
    return list(root, skipped, false, listing);
}

bool cli_list_sources(const char *root, const char *skipped, cli_listing *listing)
{
    bool complete = list(root, skipped, true, listing);
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const cli_entry entry = listing->entries[i];
        char *stem = cli_checked(strdup(entry.relative));
        *strrchr(stem, '.') = 0;
        /* A source sorts before its module. */
        if (cli_ends_with(entry.relative, ".spv") && !cli_ends_with(stem, ".spv") &&
            bsearch(&(cli_entry){.relative = stem}, listing->entries, kept, sizeof entry, compare_paths))
            free(entry.path);
        else
            listing->entries[kept++] = entry;
        free(stem);
    }
    listing->count = kept;
    return complete;
}

void cli_free_listing(cli_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i].path);
    free(listing->entries);
}

void cli_make_parents(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return;
    char *parent = cli_checked(strndup(path, (size_t)(slash - path)));
    if (mkdir(parent, 0777) != 0 && errno == ENOENT) {
        cli_make_parents(parent);
        mkdir(parent, 0777);
    }
    free(parent);
}
