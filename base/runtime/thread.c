#include "base/runtime/thread.h"

#include <pthread.h>
#include <signal.h>

#include "base/alloc.h"

enum { SIGNAL_STACK_BYTES = 64 << 10 };

struct job {
	hg_job_fn *run;
	void *arg;
};

struct hg_thread {
	pthread_t id;
	uv_loop_t loop;
	uv_async_t wake;
	pthread_mutex_t lock;
	struct job *jobs;
	size_t job_count;
};

static void run_jobs(uv_async_t *wake)
{
	struct hg_thread *thread = wake->data;

	pthread_mutex_lock(&thread->lock);
	struct job *jobs = thread->jobs;
	size_t count = thread->job_count;

	thread->jobs = NULL;
	thread->job_count = 0;
	pthread_mutex_unlock(&thread->lock);
	for (size_t i = 0; i < count; i++)
		jobs[i].run(jobs[i].arg);
	free(jobs);
}

/* The handler of a stack overflow needs a stack of its own. A sanitizer has already given the thread one. */
static void *run_thread(void *arg)
{
	stack_t own = { .ss_sp = hg_alloc(1, SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES }, before;

	sigaltstack(NULL, &before);
	if (before.ss_flags & SS_DISABLE)
		sigaltstack(&own, NULL);
	uv_run(hg_thread_loop(arg), UV_RUN_DEFAULT);
	sigaltstack(&before, NULL);
	free(own.ss_sp);
	return NULL;
}

void hg_thread_signals(sigset_t *blocked)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS };

	sigfillset(blocked);
	for (size_t i = 0; i < HG_COUNT(faults); i++)
		sigdelset(blocked, faults[i]);
}

static void release(struct hg_thread *thread)
{
	uv_loop_close(&thread->loop);
	pthread_mutex_destroy(&thread->lock);
	free(thread);
}

static void stop_waking(void *arg)
{
	uv_close((uv_handle_t *)&((struct hg_thread *)arg)->wake, NULL);
}

struct hg_thread *hg_thread_new(const char *name, struct hg_error *err)
{
	struct hg_thread *thread = HG_NEW(struct hg_thread);
	int failure = uv_loop_init(&thread->loop);
	sigset_t blocked, before;

	if (failure) {
		hg_error_set(err, "cannot make an event loop: %s", uv_strerror(failure));
		free(thread);
		return NULL;
	}
	pthread_mutex_init(&thread->lock, NULL);
	uv_async_init(&thread->loop, &thread->wake, run_jobs);
	thread->wake.data = thread;

	hg_thread_signals(&blocked);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	failure = pthread_create(&thread->id, NULL, run_thread, thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure) {
		hg_error_set(err, "cannot start a thread: %s", strerror(failure));
		stop_waking(thread);
		uv_run(&thread->loop, UV_RUN_DEFAULT);
		release(thread);
		return NULL;
	}
	pthread_setname_np(thread->id, name);
	return thread;
}

void hg_thread_free(struct hg_thread *thread)
{
	hg_thread_post(thread, stop_waking, thread);
	pthread_join(thread->id, NULL);
	release(thread);
}

uv_loop_t *hg_thread_loop(struct hg_thread *thread)
{
	return &thread->loop;
}

void hg_thread_post(struct hg_thread *thread, hg_job_fn *job, void *arg)
{
	pthread_mutex_lock(&thread->lock);
	HG_APPEND(thread->jobs, thread->job_count, (struct job){ job, arg });
	/* Under the lock, so that the last job cannot close the handle before this is done with it. */
	uv_async_send(&thread->wake);
	pthread_mutex_unlock(&thread->lock);
}

struct call {
	struct job job;
	uv_sem_t done;
};

static void run_call(void *arg)
{
	struct call *call = arg;

	call->job.run(call->job.arg);
	uv_sem_post(&call->done);
}

void hg_thread_call(struct hg_thread *thread, hg_job_fn *job, void *arg)
{
	struct call call = { .job = { job, arg } };

	uv_sem_init(&call.done, 0);
	hg_thread_post(thread, run_call, &call);
	uv_sem_wait(&call.done);
	uv_sem_destroy(&call.done);
}
