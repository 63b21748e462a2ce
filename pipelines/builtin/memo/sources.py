"""The default sources. The health network and all its figures are fictional."""

UTILIZATION = """\
The network's 14 clinics held 212,000 visits last year, and 11% of them were by video or telephone.
Remote visits were most common in behavioral health, at 38%, and in diabetes follow-up, at 19%.

Patients missed 7% of remote appointments, against 16% of those in person.
However, one remote visit in five led to an office visit for the same complaint within a week."""

REIMBURSEMENT = """\
The state's public plan pays the office rate for video visits, but that rule expires in 18 months.
Commercial insurers pay 85% of the office rate on average, and two of the five refuse telephone visits.

Each claim must record the patient's consent and location.
Missing records caused the denial of 9% of remote claims."""

STAFFING = """\
Of 96 clinicians, 41 have finished the training for remote care.
The others need six hours each before they can see patients by video.

Nurses spend about eight minutes preparing each remote patient, and no roster allows for that time."""

TECHNOLOGY = """\
The video platform can carry twice today's load under its present license.
It does not write to the health record, so staff copy their notes by hand.

Four rural clinics need faster connections, since 12% of their calls drop."""

SCHEDULING = """\
Clinics that set aside half-days for remote visits start 90% of them on time.
Those that mix them with office visits start only 64% on time.

Interpreters must be booked two days ahead, which rules them out for same-day appointments."""

ACCESS = """\
Rural patients travel 47 minutes each way to a clinic, and a third have put off care for lack of transport.
Remote visits cut the wait for a specialist from 34 days to 15.

Yet 22% of rural households have no broadband, and older patients mostly choose the telephone."""

COST = """\
A remote visit costs the network $71, against $104 in the office.
But easier booking adds demand, and total spending per patient rose 3% at the pilot clinics.

Expanding to every clinic would require $640,000 for equipment and training, which is not yet funded."""

RECRUITING = """\
The network has nine vacancies for physicians, and a search takes seven months on average.
Most applicants come from two nearby residency programs.

The recruiting office plans a booth at the spring career fair and a new brochure."""
