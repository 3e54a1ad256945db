"""The real API and the real scheduler, on a cluster whose tasks run when a test says so."""

import math
from contextlib import closing, contextmanager

import httpx

from itemtune.server import create_listener, get_listener_url, run_api_server
from itemtune_service.database.lease import HeldLease
from itemtune_service.scheduler.loop import Scheduler
from itemtune_service.service import Service
from itemtune_service.settings import Settings
from itemtune_workers.messages import TrialJob
from itemtune_workers.tasks.dispatch import execute_job

ROLES_BY_USER = {"owner": "member", "other": "member", "viewer": "viewer"}
FAST_SPEC = {"search": {"method": "grid"}, "protocol": {"retrainings": 1}}


class ManualCluster:
    """A `Cluster` that only records its tasks."""

    dashboard_url = None
    core_demand = 0
    max_node_cores = 1

    def __init__(self, core_count, memory_bytes):
        self.core_count, self.max_node_memory_bytes = core_count, memory_bytes
        self.running_tasks, self.cancelled_tasks = [], []

    @property
    def free_memory_bytes(self):
        return self.max_node_memory_bytes - sum(map(self.get_memory_request, self.running_tasks))

    def get_memory_request(self, task):
        return task.memory_bytes

    def submit_task(self, task):
        self.running_tasks.append(task)

    def cancel_task(self, task):
        if task in self.running_tasks:
            self.running_tasks.remove(task)
            self.cancelled_tasks.append(task)

    def interrupt_wait(self):
        """The test runs each round itself."""


class ApiHarness:
    """`admin`, `anonymous` and, after `add_users`, each of `ROLES_BY_USER` are HTTP clients."""

    def __init__(self, service, url):
        self.service, self.url = service, url
        self.anonymous = httpx.Client(base_url=url, trust_env=False, timeout=60)
        self.admin = self.create_client(service.settings.admin_token_file.read_text())

    def create_client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.url}/v1", headers=headers, trust_env=False, timeout=60)

    def add_users(self):
        for name, role in ROLES_BY_USER.items():
            self.admin.post("/users", json={"name": name, "role": role}).raise_for_status()
            response = self.admin.post(f"/users/{name}/tokens", json={"name": "test"})
            setattr(self, name, self.create_client(response.json()["token"]))

    def restart_scheduler(self, cores=2, memory=math.inf):
        """Start a scheduler as after a crash, which loses the tasks of the previous one."""
        self.cluster = ManualCluster(cores, memory)
        lease = HeldLease.try_acquire(self.service.database, "test")
        self.scheduler = Scheduler(self.service.settings, lease, self.cluster)

    def run_round(self):
        self.scheduler.run_round([])

    def finish_task(self, task=None, outcome=None):
        """End a task, by default the oldest, with `outcome` or else by really running it."""
        task = task or self.cluster.running_tasks[0]
        self.cluster.running_tasks.remove(task)
        self.scheduler.run_round([(task, outcome or execute_job(task.job))])

    def run_until_idle(self):
        for _ in range(3):  # a change of stage takes a round of its own
            self.run_round()
            while self.cluster.running_tasks:
                self.finish_task()

    def upload_dataset(self, content):
        id = self.owner.post("/datasets", files={"file": ("log.txt", content)}).json()["id"]
        self.run_until_idle()
        return id

    def create_study(self, client=None, points=4, **spec):
        """Create a grid of `points` fast trials, as the client `by` or else as `owner`."""
        space = {"window": list(range(1, points + 1)), "epochs": 1}
        spec = FAST_SPEC | {"dataset": self.dataset, "space": space} | spec
        return (client or self.owner).post("/studies", json=spec).raise_for_status().json()["id"]

    def start_study(self, **spec):
        """Create a study, and run it and any other waiting study up to their first trials."""
        id = self.create_study(**spec)
        self.run_round()
        while tasks := [t for t in self.cluster.running_tasks if not isinstance(t.job, TrialJob)]:
            self.finish_task(tasks[0])
        return id

    def complete_study(self, **spec):
        id = self.create_study(**spec)
        while self.get_study(id)["state"] in ("queued", "running"):  # a sampler may be on a thread
            self.run_until_idle()
        assert self.get_study(id)["state"] == "completed", self.get_study(id)
        return id

    def get_study(self, id):
        return self.admin.get(f"/studies/{id}").json()

    def list_trials(self, study_id):
        return self.admin.get(f"/studies/{study_id}/trials").json()["items"]

    def list_attempt_states(self, study_id, trial_number):
        trial = self.admin.get(f"/studies/{study_id}/trials/{trial_number}").json()
        return [attempt["state"] for attempt in trial["attempts"]]

    def list_running_study_ids(self):
        """Return the study of each running task, oldest first."""
        return [task.job.context.study_id for task in self.cluster.running_tasks]


@contextmanager
def serve_api(**settings):
    """Yield a harness for a service without a scheduler."""
    with (
        closing(Service(Settings(**settings))) as service,
        create_listener("127.0.0.1", 0) as listener,
        run_api_server(service, listener),
    ):
        yield ApiHarness(service, get_listener_url(listener))


@contextmanager
def serve_api_with_data(sessions_file, **settings):
    """Yield a harness with users, a scheduler and the imported `dataset`."""
    with serve_api(**settings) as harness:
        harness.add_users()
        harness.restart_scheduler()
        harness.dataset = harness.upload_dataset(sessions_file.read_bytes())
        yield harness
