export default function StewardshipPage() {
  return (
    <div className="page">
      <title>Stewardship · Lakegraph</title>
      <header className="page-header">
        <h1>Stewardship</h1>
      </header>
    </div>
  );
}
