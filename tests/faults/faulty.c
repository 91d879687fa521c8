/* $FAULT_CALL names a system call. It raises the signal numbered $FAULT_SIGNAL or, without one, finds the disk full.
 * $FAULT_AFTER calls work first. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether the call is to fail. */
static bool strike(const char *call)
{
    static atomic_bool has_signalled;
    static atomic_long calls;
    const char *chosen = getenv("FAULT_CALL");
    const char *number = getenv("FAULT_SIGNAL");
    const char *spared = getenv("FAULT_AFTER");
    if (!chosen || strcmp(chosen, call) != 0 || (spared && calls++ < strtol(spared, NULL, 10)))
        return false;
    if (number && !atomic_exchange(&has_signalled, true))
        raise((int)strtol(number, NULL, 10));
    errno = ENOSPC;
    return !number;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

ssize_t __real_write(int file, const void *data, size_t size);
int __real_close(int file);
int __real_rename(const char *from, const char *to);
pid_t __real_waitpid(pid_t child, int *status, int options);

/* Half is written first, so that there is something partial to leave. */
ssize_t __wrap_write(int file, const void *data, size_t size)
{
    const ssize_t written = __real_write(file, data, (size + 1) / 2);
    return strike("write") ? -1 : written;
}

int __wrap_close(int file)
{
    const bool is_output = (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
    const int result = __real_close(file);
    return is_output && strike("close") ? -1 : result;
}

int __wrap_rename(const char *from, const char *to)
{
    return strike("rename") ? -1 : __real_rename(from, to);
}

pid_t __wrap_waitpid(pid_t child, int *status, int options)
{
    return strike("waitpid") ? -1 : __real_waitpid(child, status, options);
}

/* NOLINTEND(bugprone-reserved-identifier) */
